// What the Terraform module reads: the functions as zips, and the data that it shares with the stack.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { namedQueries, tableInputs, viewDefinition, viewInput } from '../infra/archive/tables.js';
import { DEPLOYMENT_FORMAT, PARAMETER_PATH, RBAC_GROUP } from '../lambda/catalog/deployment.js';
import { ATHENA_NAME_START, clustersParameter, UNCOMPACTED_PARAMETER } from '../lambda/catalog/projection.js';
import { VIEWS } from '../lambda/catalog/views.js';
import { manifestsFor } from '../lambda/collect/event-source.js';
import { SECRET_HEADER, SECRET_PATHS, SETTINGS } from '../lambda/forward/routes/destinations.js';
import { FORWARD_KEY_PREFIX } from '../lambda/forward/state/progress.js';
import * as keys from '../lambda/log/keys.js';
import { BUCKET_NAME } from '../lambda/log/location.js';
import { DAYS_LEFT_TAG, MAX_RULES } from '../lambda/log/retention.js';
import { ARCHIVE_DIMENSION, CLUSTER_DIMENSION, METRIC_NAMESPACE } from '../lambda/metrics.js';

/** The same bytes on any machine, so that an apply finds no change. Lambda's user must be able to read each file. */
const ZIP = { mtime: new Date(2000, 0), os: 3, attrs: 0o100644 << 16 };

const re2 = ({ source, ignoreCase }: RegExp): string => (ignoreCase ? `(?i)${source}` : source);

/** The module fills in what is left empty: the bucket, the database, the clusters and the first day. */
const SHARED = {
  tables: tableInputs('', '', ''),
  views: VIEWS.map((view) => ({
    ...viewInput(view, '', true),
    viewOriginalText: undefined,
    definition: viewDefinition(view, ''),
  })),
  queries: namedQueries(),
  athena: { name_start: ATHENA_NAME_START, no_clusters: clustersParameter([]), uncompacted: UNCOMPACTED_PARAMETER },
  prefixes: {
    events: keys.EVENTS_PREFIX,
    gaps: keys.GAPS_PREFIX,
    days: keys.DAYS_PREFIX,
    redactions: keys.REDACTIONS_PREFIX,
    forward: FORWARD_KEY_PREFIX,
  },
  days_left: { tag: DAYS_LEFT_TAG, max_rules: MAX_RULES },
  metrics: { namespace: METRIC_NAMESPACE, cluster: CLUSTER_DIMENSION, archive: ARCHIVE_DIMENSION },
  parameter: { path: PARAMETER_PATH, format: DEPLOYMENT_FORMAT },
  patterns: {
    cluster: re2(keys.CLUSTER_NAME),
    bucket: re2(BUCKET_NAME),
    secret_name: re2(SECRET_HEADER),
    secret_host: re2(SECRET_PATHS),
  },
  destination_fields: Object.fromEntries(
    Object.entries(SETTINGS).map(([type, fields]) => [type, ['type', ...Object.keys(fields)]]),
  ),
  manifests: { cluster: manifestsFor(undefined), namespace: manifestsFor('any') },
  first_day: keys.DEFAULT_FIRST_DAY,
  rbac_group: RBAC_GROUP,
};

/** `bundles` has the folder of each job's built function. */
export function writeTerraformFiles(outdir: string, bundles: Record<string, string>): void {
  rmSync(outdir, { recursive: true, force: true });
  mkdirSync(outdir, { recursive: true });
  writeFileSync(join(outdir, 'shared.json'), `${JSON.stringify(SHARED, null, 2)}\n`);
  for (const [job, folder] of Object.entries(bundles)) {
    const files = Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));
    if (job === 'forward') files['unpack-routes.js'] = readFileSync('terraform/unpack-routes.js');
    writeFileSync(join(outdir, `${job}.zip`), zipSync(files, ZIP));
  }
}

// Keeps Athena's catalog in step with the bucket.

import pMap from 'p-map';
import type { Catalog, CatalogTable } from '../catalog/projection.js';
import {
  CLUSTERS_PARAMETER,
  clustersParameter,
  DAYS_PARAMETER,
  daysParameter,
  decodeView,
  encodeView,
  projectionOf,
  UNCOMPACTED_PARAMETER,
} from '../catalog/projection.js';
import { columnNames, EVENTS_PARQUET, EVENTS_RAW, GAPS, VIEWS, type View, type Watermark } from '../catalog/views.js';
import { readDayFiles, readyEntry } from '../days/files.js';
import { ignoringErrors, LogbookError, NewerFormatError, TransientError } from '../errors.js';
import { EARLIEST_PROJECTED_DAY } from '../log/keys.js';
import { listDays } from '../log/listing.js';
import type { Run } from './context.js';

/** Glue takes 409,600 characters for a view. These, each named four times and in base64, come to about half of that. */
const MAX_EXCEPTIONS = 2500;
const MAX_EXCEPTIONS_OF_CLUSTER = 50;

const PARALLEL_CLUSTERS = 8;
const ATTEMPTS = 3;

type Change = Parameters<CatalogTable['update']>[0] | undefined;

/** The tables come first: the view must not send Athena to a partition that its table does not have. */
export async function updateCatalog(run: Run, catalog: Catalog, clusters: string[]): Promise<void> {
  const concurrency = PARALLEL_CLUSTERS;
  const logDays = await pMap(clusters, (cluster) => listDays(run.archive, cluster), { concurrency });
  const [firstDay] = logDays.flatMap((days) => days.find((day) => day >= EARLIEST_PROJECTED_DAY) ?? []).sort();
  for (const { name } of [EVENTS_PARQUET, EVENTS_RAW, GAPS]) {
    await change(catalog, [name], async () => (table) => widened(table, clusters, firstDay));
  }
  const limit = Math.min(MAX_EXCEPTIONS_OF_CLUSTER, Math.floor(MAX_EXCEPTIONS / clusters.length));
  const viewNames = VIEWS.map(({ name }) => name);
  // The files are listed after the views are loaded, so of two runs, the one that knew less cannot write last.
  await change(catalog, viewNames, async () => {
    const find = (cluster: string, index: number) => watermarkOf(run, cluster, logDays[index] ?? [], limit);
    const watermarks = (await pMap(clusters, find, { concurrency })).flat();
    return (table, index) => withWatermarks(table, VIEWS[index] as View, watermarks);
  });
}

type Edit = (table: CatalogTable, index: number) => Change;

async function change(catalog: Catalog, names: string[], prepare: () => Promise<Edit>): Promise<void> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const tables = await Promise.all(names.map(async (name) => (await catalog.load(name)) ?? gone(name)));
    const edit = await prepare();
    let hasMoved = false;
    for (const [index, table] of tables.entries()) {
      const changes = edit(table, index);
      if (changes && (await table.update(changes)) === 'moved') hasMoved = true;
    }
    if (!hasMoved) return;
  }
  throw new TransientError(`Athena's table ${names.join(' or ')} keeps changing. The next run tries again.`);
}

function gone(name: string): never {
  throw new LogbookError(`Athena's table ${name} is gone. Deploy the stack again to restore it.`);
}

/** It only ever adds, so what the stack names stays, and two runs cannot undo each other. */
function widened({ parameters }: CatalogTable, clusters: string[], firstDay: string | undefined): Change {
  const projected = projectionOf(parameters);
  const needsClusters = clusters.some((cluster) => !projected.clusters.includes(cluster));
  const needsDays = firstDay !== undefined && projected.firstDay !== undefined && firstDay < projected.firstDay;
  if (!needsClusters && !needsDays) return undefined;
  return {
    parameters: {
      ...parameters,
      [CLUSTERS_PARAMETER]: clustersParameter([...projected.clusters, ...clusters]),
      ...(needsDays && { [DAYS_PARAMETER]: daysParameter(firstDay) }),
    },
  };
}

/** Only the SQL changes, so a view that a saved query has made again keeps the form that Athena gave it. */
function withWatermarks({ parameters, viewText = '' }: CatalogTable, view: View, watermarks: Watermark[]): Change {
  const definition = decodeView(viewText);
  if (definition?.columns.map(({ name }) => name).join(', ') !== columnNames(view.columns)) {
    throw new LogbookError(
      `Athena's view ${view.name} is not this release's, and was left alone. Unless a deploy is under way, run the saved query create-view-${view.name}.`,
    );
  }
  const originalSql = view.sql(UNCOMPACTED_PARAMETER in parameters ? [] : watermarks);
  return originalSql === definition.originalSql ? undefined : { viewText: encodeView({ ...definition, originalSql }) };
}

/** The newest day with a file, as far as `limit` exceptions reach. Even one that is not ready, so that a stalled run's view is refused. */
async function watermarkOf(run: Run, cluster: string, logDays: string[], limit: number): Promise<Watermark[]> {
  // The review has named a newer format.
  const files = await readDayFiles(run.archive, run.days, cluster).catch(ignoringErrors(NewerFormatError));
  if (!files) return [];
  const except: string[] = [];
  let watermark: Watermark[] = [];
  for (const day of [...new Set([...logDays, ...files.stored.keys()])].sort()) {
    if (!readyEntry(files, day)) except.push(day);
    if (except.length > limit) break;
    if (files.stored.get(day)?.file) watermark = [{ cluster, day, except: [...except] }];
  }
  return watermark;
}

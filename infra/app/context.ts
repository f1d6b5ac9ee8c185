// Reading the app's context: the `-c` flags, and cdk.json.

import * as z from 'zod';
import { UsageError } from '../../lambda/errors.js';
import { clusterName } from '../../lambda/log/location.js';
import { asKey, closestName, didYouMean, type Fields, isFields, parseSettings } from '../../lambda/settings.js';
import { printable } from '../../lambda/text.js';

/** Where cdk.json keeps the keys of each cluster, and of each archive. */
const SECTIONS = { cluster: 'clusters', archive: 'archives' } as const;

/** Feature flags, settings and cached look-ups have a prefix. The rest is what the CDK's command stores. */
const CDKS_OWN = /^@|:|^(acknowledged-issue-numbers|cli-telemetry)$/;

const namesSchema = z.object({ cluster: clusterName.optional(), archive: clusterName.optional() });

export interface Context {
  /** That of the cluster, or of an archive that has a stack to itself. */
  name: string;
  /** Where cdk.json keeps its keys. */
  section: string;
  /** A key given with `-c` wins over the one under `clusters` or `archives`. The constructs check the values. */
  options: Fields;
  warnings: string[];
}

export function readContext(context: Fields, keys: readonly string[]): Context {
  const known = [...keys, ...Object.values(SECTIONS)];
  const warnings: string[] = [];
  for (const key of Object.keys(context).filter((it) => !known.includes(it) && !CDKS_OWN.test(it))) {
    const meant = closestName(key, known);
    if (meant) throw new UsageError(`${key} is not a context key. Did you mean ${meant}?`);
    warnings.push(`${printable(key)} is not a context key, and has no effect. ${didYouMean(key, keys)}`);
  }

  const [kind, name] = subjectOf(context);
  const section = SECTIONS[kind];
  const saved = new Map(entriesOf(context[section], section));
  const otherSection = kind === 'cluster' ? SECTIONS.archive : SECTIONS.cluster;
  if (!saved.has(name) && new Map(entriesOf(context[otherSection], otherSection)).has(name)) {
    throw new UsageError(
      `cdk.json has the keys of ${name} under ${otherSection}, and -c ${kind}=${name} reads ${section}. Move them there, or correct the flag.`,
    );
  }
  const plain = (text: string): string => text.toLowerCase().replace(/[._-]/g, '');
  for (const other of saved.keys()) {
    if (other === name || plain(other) !== plain(name)) continue;
    warnings.push(
      `cdk.json has the ${kind} ${other}, and this is ${name}. Case and punctuation matter, so this is another stack, which ` +
        `does not get the keys of ${other}. Did you mean -c ${kind}=${other}?`,
    );
  }

  const own = entriesOf(saved.get(name), `${section}.${name}`);
  for (const [key] of own) {
    if (!keys.includes(key))
      throw new UsageError(`${section}.${name}.${key} is not a context key. ${didYouMean(key, keys)}`);
  }
  const given = Object.entries(context).filter(([key, value]) => keys.includes(key) && value !== undefined);
  return { name, section, options: Object.fromEntries([...own, ...given]), warnings };
}

function subjectOf(context: Fields): [keyof typeof SECTIONS, string] {
  const { cluster, archive } = parseSettings(namesSchema, context, asKey);
  if (cluster !== undefined) return ['cluster', cluster];
  if (archive !== undefined) return ['archive', archive];
  if (context.writers !== undefined) throw new UsageError('writers needs an archive to write to. Add -c archive=fleet');
  throw new UsageError(
    'cluster is missing. Name it: cdk deploy -c cluster=prod. For an archive with no collector: -c archive=fleet',
  );
}

function entriesOf(value: unknown, key: string): [string, unknown][] {
  if (value === undefined) return [];
  if (isFields(value)) return Object.entries(value);
  throw new UsageError(`${key} must be an object in cdk.json, as in "clusters": { "prod": { "interval": "5m" } }.`);
}

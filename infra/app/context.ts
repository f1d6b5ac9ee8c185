// Reading the app's context: the `-c` flags, and cdk.json.

import type { App } from 'aws-cdk-lib';
import * as z from 'zod';
import { regionName } from '../../lambda/catalog/deployment.js';
import { LogbookError, UsageError } from '../../lambda/errors.js';
import { clusterName } from '../../lambda/log/location.js';
import { asKey, closestName, didYouMean, type Fields, isFields, parseSettings } from '../../lambda/settings.js';
import { printable } from '../../lambda/text.js';
import { accountId, archiveSchema, bucketName, tableArn } from '../archive/settings.js';
import { collectorSchema } from '../collector/settings.js';
import { FORWARDER_KEYS } from '../forwarder/event-forwarder.js';
import { alarmSchema, list, standardsSchema } from '../settings.js';
import { KEPT_SETTINGS } from './kept-settings.js';

const DROPPABLE = Object.keys(KEPT_SETTINGS);
const DROP_RULE = `must be some of these, with commas between them: ${DROPPABLE.join(', ')}`;

/** The keys that say which stack to make, where, and what the deployed one may lose. */
const stackSchema = z.object({
  archive: clusterName.optional(),
  archiveBucket: bucketName.optional(),
  archiveTable: tableArn.optional(),
  account: accountId.optional(),
  region: regionName.optional(),
  drop: list(z.enum(DROPPABLE, DROP_RULE), DROP_RULE, 0).default([]),
  tags: standardsSchema.shape.tags,
});

const COLLECTOR_KEYS = Object.keys(collectorSchema.shape);
const ARCHIVE_KEYS = [...Object.keys(archiveSchema.shape), ...FORWARDER_KEYS];
const SHARED_KEYS = Object.keys({ ...stackSchema.shape, ...standardsSchema.shape, ...alarmSchema.shape });

export const CONTEXT_KEYS = [...COLLECTOR_KEYS, ...ARCHIVE_KEYS, ...SHARED_KEYS];

/** Where cdk.json keeps the keys of each cluster, and of each archive. */
const SECTIONS = { cluster: 'clusters', archive: 'archives' } as const;

/** Feature flags, settings and cached look-ups have a prefix. The rest is what the CDK's command stores. */
const CDKS_OWN = /^@|:|^(acknowledged-issue-numbers|cli-telemetry)$/;

const namesSchema = z.object({ cluster: clusterName.optional(), archive: clusterName.optional() });

export interface Context extends z.output<typeof stackSchema> {
  /** That of the cluster, or of an archive that has a stack to itself. */
  name: string;
  /** Where cdk.json keeps its keys. */
  section: string;
  /** A key given with `-c` wins over the one under `clusters` or `archives`. The constructs check the values. */
  options: Fields;
  /** Where each key was set, in the words of an error. The CDK hands over flags and cdk.json as one. */
  origins: { key: string; place: string }[];
  warnings: string[];
}

/** That of the stack which the flags name, or with none, of each that cdk.json has. */
export function contextsOf(app: App): Context[] {
  const context: Fields = app.node.getAllContext();
  const saved = Object.entries(SECTIONS).flatMap(([kind, section]) =>
    entriesOf(context[section], section).map(([name]) => ({ kind, name })),
  );
  if ((context.cluster ?? context.archive) !== undefined || saved.length === 0) return [contextOf(app)];
  const twice = saved.find(({ name }, index) => saved.findIndex((it) => it.name === name) < index);
  if (twice)
    throw new UsageError(
      `cdk.json has ${twice.name} under both clusters and archives, which would be one stack. Rename one.`,
    );
  if (context.drop !== undefined && saved.length > 1)
    throw new UsageError('drop is for one stack. Name it too, as with -c cluster=prod.');
  return saved.map(({ kind, name }) => inEntry(name, () => contextOf(app, { [kind]: name })));
}

/** Among several stacks, an error must say whose it is. */
export function inEntry<T>(name: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof LogbookError ? new UsageError(`${printable(name)}: ${error.message}`) : error;
  }
}

export function contextOf(app: App, subject: Fields = {}): Context {
  const context: Fields = { ...app.node.getAllContext(), ...subject };
  const known = [...CONTEXT_KEYS, ...Object.values(SECTIONS)];
  const warnings: string[] = [];
  for (const key of Object.keys(context).filter((it) => !known.includes(it) && !CDKS_OWN.test(it))) {
    const meant = closestName(key, known);
    if (meant) throw new UsageError(`${key} is not a context key. Did you mean ${meant}?`);
    warnings.push(`${printable(key)} is not a context key, and has no effect. ${didYouMean(key, CONTEXT_KEYS)}`);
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
    if (!CONTEXT_KEYS.includes(key))
      throw new UsageError(`${section}.${name}.${key} is not a context key. ${didYouMean(key, CONTEXT_KEYS)}`);
  }
  const given = Object.entries(context).filter(([key, value]) => CONTEXT_KEYS.includes(key) && value !== undefined);
  // In cdk.json, null stands for the default.
  const set = own.filter(([, value]) => value !== null);
  const options = Object.fromEntries([...set, ...given]);
  const stack = parseSettings(stackSchema, options, asKey);
  refuseMisplacedKeys(options);
  // Not an error: credentials of one account may deploy to another that was bootstrapped to trust it.
  const current = process.env.CDK_DEFAULT_ACCOUNT;
  if (stack.account && current && current !== stack.account) {
    warnings.push(
      `This stack goes only to account ${stack.account}, and these credentials are of ${current}. Check AWS_PROFILE.`,
    );
  }
  const origins = [
    ...set.map(([key]) => ({ key, place: `cdk.json, under context.${section}.${name}` })),
    ...given.map(([key]) => ({ key, place: 'the -c flags, or from directly under context in cdk.json' })),
  ];
  return { ...stack, name, section, options, origins, warnings };
}

function refuseMisplacedKeys(options: Fields): void {
  const { archive, archiveBucket, archiveTable } = options;
  const given = (keys: string[]): string => keys.filter((key) => options[key] !== undefined).join(', ');
  const output = "The output CollectorFlags of the archive's stack has";
  if (archive !== undefined) {
    const misplaced = given([...COLLECTOR_KEYS, 'archiveBucket', 'archiveTable']);
    if (misplaced === '') return;
    throw new UsageError(
      `archive makes a stack with no collector, so it cannot take ${misplaced}. Deploy -c archive=${archive} by itself, ` +
        `and then each collector with -c cluster=<name> -c archiveBucket=<name> -c archiveTable=<ARN>. ${output} them.`,
    );
  }
  if (archiveBucket === undefined && archiveTable === undefined) return;
  if (archiveBucket === undefined || archiveTable === undefined) {
    const missing = archiveBucket === undefined ? 'archiveBucket=<name>' : 'archiveTable=<ARN>';
    throw new UsageError(`archiveBucket and archiveTable go together. Add -c ${missing}. ${output} both.`);
  }
  const misplaced = given(ARCHIVE_KEYS);
  if (misplaced === '') return;
  throw new UsageError(
    `with archiveBucket this stack has no archive of its own, so it cannot take ${misplaced}. Pass that to the ` +
      "archive's stack, with -c archive=<name>.",
  );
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

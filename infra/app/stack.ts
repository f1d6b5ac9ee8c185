import { Annotations, type App, Stack } from 'aws-cdk-lib';
import type * as z from 'zod';
import { UsageError } from '../../lambda/errors.js';
import { asKey, type Fields, parseSettings } from '../../lambda/settings.js';
import { EventArchive } from '../archive/event-archive.js';
import { EventCollector } from '../collector/event-collector.js';
import { EventForwarder } from '../forwarder/event-forwarder.js';
import { FORWARDER_KEYS, forwarderFromContext } from '../forwarder/settings.js';
import { resourceName } from '../names.js';
import { alarmSchema, stackSchema, standardsSchema } from '../organisation-settings.js';
import { archiveSchema, collectorSchema } from '../settings.js';
import { type Context, readContext } from './context.js';

const keysOf = (...schemas: z.ZodObject[]): string[] => schemas.flatMap(({ shape }) => Object.keys(shape));

/** Those that every kind of stack takes. */
const SHARED_KEYS = keysOf(stackSchema, standardsSchema, alarmSchema);
const COLLECTOR_KEYS = keysOf(collectorSchema).filter((key) => !SHARED_KEYS.includes(key));
const ARCHIVE_KEYS = [...keysOf(archiveSchema).filter((key) => !SHARED_KEYS.includes(key)), ...FORWARDER_KEYS];

export const CONTEXT_KEYS = [...COLLECTOR_KEYS, ...ARCHIVE_KEYS, ...SHARED_KEYS];

export function contextOf(app: App): Context {
  return readContext(app.node.getAllContext(), CONTEXT_KEYS);
}

/** The stack that the context names: a cluster's collector, an archive, or the two together. */
export function createStack(app: App, { name, options, warnings }: Context = contextOf(app)): Stack {
  const place = parseSettings(stackSchema, options, asKey);
  const { account, region, archiveBucket: bucketName, archiveTable: tableArn } = place;
  const { tags } = parseSettings(standardsSchema, options, asKey);
  refuseMisplacedKeys(place, options);

  const stack = new Stack(app, resourceName(name), {
    description: place.archive ? `kube-logbook: the archive ${name}` : `kube-logbook: the Events of ${name}`,
    // The CDK's command deploys there or nowhere, whatever the profile says.
    env: { account, region },
    tags,
  });
  for (const warning of [...warnings, ...credentialWarnings(account)]) Annotations.of(stack).addWarning(warning);

  if (bucketName && tableArn) {
    const archive = EventArchive.fromAttributes(stack, 'Archive', { bucketName, tableArn });
    new EventCollector(stack, 'Collector', { ...options, cluster: name, archive });
    return stack;
  }
  // The two of one stack share one topic, which is the collector's, and one key, which is the archive's.
  const forArchive = place.archive ? options : without(options, keysOf(alarmSchema));
  const archive = new EventArchive(stack, 'Archive', { ...forArchive, name });
  if (!place.archive) {
    new EventCollector(stack, 'Collector', { ...without(options, keysOf(standardsSchema)), cluster: name, archive });
  }
  const forwarder = forwarderFromContext(options);
  if (forwarder) new EventForwarder(stack, 'Forwarder', { ...forwarder, archive });
  return stack;
}

function without(options: Fields, keys: string[]): Fields {
  return Object.fromEntries(Object.entries(options).filter(([key]) => !keys.includes(key)));
}

function refuseMisplacedKeys(
  { archive, archiveBucket, archiveTable }: z.output<typeof stackSchema>,
  options: Fields,
): void {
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

/** Not an error: credentials of one account may deploy to another that was bootstrapped to trust it. */
function credentialWarnings(account: string | undefined): string[] {
  const current = process.env.CDK_DEFAULT_ACCOUNT;
  if (account === undefined || !current || current === account) return [];
  return [`This stack goes only to account ${account}, and these credentials are of ${current}. Check AWS_PROFILE.`];
}

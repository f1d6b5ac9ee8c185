import { Annotations, type App, Stack } from 'aws-cdk-lib';
import type { Fields } from '../../lambda/settings.js';
import { EventArchive } from '../archive/event-archive.js';
import { EventCollector } from '../collector/event-collector.js';
import { EventForwarder, forwarderFromContext } from '../forwarder/event-forwarder.js';
import { resourceName } from '../names.js';
import { alarmSchema, standardsSchema } from '../settings.js';
import { type Context, contextOf } from './context.js';

/** The stack that the context names: a cluster's collector, an archive, or the two together. */
export function createStack(app: App, context: Context = contextOf(app)): Stack {
  const { name, options, warnings, account, region, tags, archiveBucket: bucketName, archiveTable: tableArn } = context;
  const stack = new Stack(app, resourceName(name), {
    description: context.archive ? `kube-logbook: the archive ${name}` : `kube-logbook: the Events of ${name}`,
    // The CDK's command deploys there or nowhere, whatever the profile says.
    env: { account, region },
    tags,
  });
  for (const warning of warnings) Annotations.of(stack).addWarning(warning);

  if (bucketName && tableArn) {
    const archive = EventArchive.fromAttributes(stack, 'Archive', { bucketName, tableArn });
    new EventCollector(stack, 'Collector', { ...options, cluster: name, archive });
    return stack;
  }
  // The two of one stack share one topic, which is the collector's, and one key, which is the archive's.
  const forArchive = context.archive ? options : without(options, alarmSchema.shape);
  const archive = new EventArchive(stack, 'Archive', { ...forArchive, name });
  if (!context.archive) {
    new EventCollector(stack, 'Collector', { ...without(options, standardsSchema.shape), cluster: name, archive });
  }
  const forwarder = forwarderFromContext(options);
  if (forwarder) new EventForwarder(stack, 'Forwarder', { ...forwarder, archive });
  return stack;
}

function without(options: Fields, unwanted: Fields): Fields {
  return Object.fromEntries(Object.entries(options).filter(([key]) => !(key in unwanted)));
}

import * as z from 'zod';
import { UsageError } from '../errors.js';
import { bucketLocation, clusterName, tableName } from '../log/location.js';
import { labelKeys } from '../rules/labels.js';
import { asVariable, duration, type Naming, trueOrFalse } from '../settings.js';
import { MIB } from '../sizes.js';
import { formatDuration, HOUR, MINUTE } from '../time.js';

export type Mode = 'list' | 'follow';
export type StartFrom = 'oldest' | 'now';

/** The API server's default for `--event-ttl`. */
export const DEFAULT_EVENT_TTL = HOUR;

/** What the CLI, which has no limit of its own, keeps to. */
const DEFAULT_MEMORY_MB = 512;

/** A run holds a page, and a batch twice over as it puts it. The rest is for Node and for garbage. */
export function sizeLimits(memoryMb: number = DEFAULT_MEMORY_MB): { maxPageBytes: number; maxBatchBytes: number } {
  const bytes = memoryMb * MIB;
  return { maxPageBytes: bytes / 16, maxBatchBytes: bytes / 12 };
}

/** etcd keeps five minutes of history at least, and a checkpoint can be one interval older than its run. */
const MAX_FOLLOW_INTERVAL = 2 * MINUTE;

const CA_RULE = "must be the cluster's CA certificate in base64, as in a kubeconfig's certificate-authority-data";

export const namespaceName = z
  .string('must be the name of one namespace, such as shop')
  .regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/);

/** What flags, context keys and the environment have in common. */
export const collectorSettings = z.object({
  cluster: clusterName,
  namespace: namespaceName.optional(),
  mode: z.enum(['list', 'follow'], 'must be list or follow').default('list'),
  startFrom: z.enum(['oldest', 'now'], 'must be oldest or now').default('oldest'),
  eventTtl: duration.optional(),
  enrich: trueOrFalse.optional(),
  labels: labelKeys.optional(),
});

/** What a program can get wrong in a request, and so write a log that lacks Events or that nothing can read. */
export const requestSchema = z.object({
  cluster: clusterName,
  runId: z.string('must be text that is unique to this run').min(1),
  mode: collectorSettings.shape.mode.unwrap(),
  startFrom: collectorSettings.shape.startFrom.unwrap(),
  eventTtl: z.number('must be a positive number of milliseconds').positive(),
});

/** The keys of the labels to keep, which may be none, or undefined where enrichment is off. */
export function enrichedLabels(
  { enrich, labels }: { enrich?: boolean; labels?: readonly string[] },
  name: Naming,
): readonly string[] | undefined {
  if (enrich === false && labels) {
    throw new UsageError(`${name('labels')} needs look-ups, but ${name('enrich')} is false. Remove one of them.`);
  }
  return labels ?? (enrich ? [] : undefined);
}

/** How the Lambda reaches a cluster. By default it asks EKS's DescribeCluster about one of that name. */
export const accessSettings = z.object({
  eksName: z
    .string("must be the cluster's name in EKS, and not its ARN")
    .regex(/^[A-Za-z0-9][\w-]{0,99}$/)
    .optional(),
  endpoint: z.url({ protocol: /^https$/, error: "must be the API server's https:// URL" }).optional(),
  certificateAuthority: z
    .string(CA_RULE)
    .transform((text) => (text.includes('-----BEGIN') ? Buffer.from(text).toString('base64') : text))
    .refine((base64) => Buffer.from(base64, 'base64').includes('-----BEGIN CERTIFICATE-----'), CA_RULE)
    .optional(),
  kubeconfigSecret: z
    .string('must be the name or ARN of a secret in Secrets Manager')
    .regex(/^[\w/+=.@:-]{1,2048}$/)
    .optional(),
});

export function checkAccess(access: z.output<typeof accessSettings>, name: Naming): void {
  const [endpoint, authority, secret] = ['endpoint', 'certificateAuthority', 'kubeconfigSecret'].map(name);
  if ((access.endpoint === undefined) !== (access.certificateAuthority === undefined)) {
    throw new UsageError(`${endpoint} and ${authority} go together. Set both, or neither to have EKS asked for them.`);
  }
  if (access.eksName !== undefined && access.kubeconfigSecret !== undefined) {
    throw new UsageError(`${name('eksName')} is for EKS, but ${secret} is set. Remove one of them.`);
  }
  if (access.endpoint !== undefined && access.kubeconfigSecret !== undefined) {
    throw new UsageError(`${secret} already names the server. Remove ${endpoint} and ${authority}.`);
  }
}

/** Refuses a schedule that would lose Events in normal running. */
export function checkInterval(
  interval: number,
  { mode, eventTtl = DEFAULT_EVENT_TTL }: { mode: Mode; eventTtl?: number },
  name: Naming,
): void {
  const given = `${name('interval')} is ${formatDuration(interval)}`;
  if (mode === 'follow' && interval > MAX_FOLLOW_INTERVAL) {
    throw new UsageError(
      `${given}, but follow mode needs a run every ${formatDuration(MAX_FOLLOW_INTERVAL)} or less, before etcd ` +
        `forgets its history. Shorten it, or set ${name('mode')} to list.`,
    );
  }
  if (interval > eventTtl / 2) {
    throw new UsageError(
      `${given}, too near the Event TTL of ${formatDuration(eventTtl)}: one failed run would lose Events. Make it ` +
        `${formatDuration(eventTtl / 2)} or less, or set ${name('eventTtl')} if the cluster keeps Events for longer.`,
    );
  }
}

export const handlerSettings = collectorSettings
  .extend({
    ...accessSettings.shape,
    archive: bucketLocation,
    table: tableName,
    /** YAML or JSON. */
    rules: z.string().optional(),
  })
  .check(({ value }) => checkAccess(value, asVariable));

/** The Lambda's configuration. */
export type HandlerSettings = z.output<typeof handlerSettings>;

import * as z from 'zod';
import { CLUSTER_NAME } from '../archive/keys.js';
import { UsageError } from '../errors.js';
import { DAY, formatDuration, HOUR, MINUTE, parseDuration, SECOND } from '../time.js';

export type Mode = 'list' | 'follow';
export type StartFrom = 'oldest' | 'now';

/** The API server's default for `--event-ttl`. */
export const DEFAULT_EVENT_TTL = HOUR;

/** etcd keeps five minutes of history at least, and a checkpoint can be one interval older than its run. */
const MAX_FOLLOW_INTERVAL = 2 * MINUTE;

const DURATION_RULE = 'must be a duration from 1s to 24d, such as 90s, 5m or 1h';
const CA_RULE = "must be the cluster's CA certificate in base64, as in a kubeconfig's certificate-authority-data";
const CLUSTER_RULE = 'must be 1 to 100 letters, digits, dots, hyphens or underscores, and start with a letter or digit';

/** In milliseconds. The upper limit is that of Node's timers. */
export const duration = z
  .string(DURATION_RULE)
  .transform((text) => parseDuration(text) ?? 0)
  .refine((ms) => ms >= SECOND && ms <= 24 * DAY, DURATION_RULE);

export const clusterName = z.string(CLUSTER_RULE).regex(CLUSTER_NAME, CLUSTER_RULE);

export const tableName = z.string('must name a DynamoDB table').regex(/^([\w.-]{3,255}|arn:\S+)$/);

/** What flags, context keys and the environment have in common. */
export const collectorSettings = z.object({
  cluster: clusterName,
  mode: z.enum(['list', 'follow'], 'must be list or follow').default('list'),
  startFrom: z.enum(['oldest', 'now'], 'must be oldest or now').default('oldest'),
  eventTtl: duration.optional(),
});

/** How the Lambda reaches a cluster, where it is not to ask EKS's DescribeCluster. */
export const accessSettings = z.object({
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

/** Gives a setting the name by which the user knows it: a flag, a context key or an environment variable. */
export type Naming = (key: string) => string;

export const asFlag: Naming = (key) => `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
export const asKey: Naming = (key) => key;
export const asVariable: Naming = (key) => `KUBE_LOGBOOK_${key.replace(/[A-Z]/g, '_$&').toUpperCase()}`;

/** Errors never repeat a value: it may be a credential that was pasted into the wrong place. */
export function parseSettings<T>(schema: z.ZodType<T>, input: Record<string, unknown>, name: Naming): T {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => {
    const key = String(path[0]);
    return `${name(key)} ${input[key] === undefined ? 'is missing: it ' : ''}${message}.`;
  });
  throw new UsageError([...new Set(problems)].join(' '));
}

export function checkAccess(access: z.output<typeof accessSettings>, name: Naming): void {
  const [endpoint, authority, secret] = ['endpoint', 'certificateAuthority', 'kubeconfigSecret'].map(name);
  if ((access.endpoint === undefined) !== (access.certificateAuthority === undefined)) {
    throw new UsageError(`${endpoint} and ${authority} go together. Set both, or neither to have EKS asked for them.`);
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

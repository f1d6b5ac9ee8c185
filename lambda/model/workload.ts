// An object's workload: its owner where that was looked up, else a guess from its name, which is all that outlives it.

import { DAY, MINUTE, SECOND } from '../time.js';
import { sqlList, sqlText, sqlWhole } from './sql.js';

/** The alphabet of the suffixes that Kubernetes generates. */
export const GENERATED = '[bcdfghjklmnpqrstvwxz2456789]';

/** What controllers add to a name: a Pod template's hash, five random characters, a CronJob's time, an ordinal. */
export const HASH = `-${GENERATED}{6,10}`;
export const SUFFIX = `-${GENERATED}{5}`;
export const CRON_TIME = '-[0-9]{8,}';
export const ORDINAL = '-[0-9]+';

export const MAX_INDEX_DIGITS = 5;
const INDEX = `-(?:0|[1-9][0-9]{0,${MAX_INDEX_DIGITS - 1}})`;

/** What a Job adds for a Pod. Kubernetes 1.22 gave the index -1 to the Pods of a Job that has none. */
export const JOB_POD = `(?:${INDEX}|--1)?${SUFFIX}`;

/** Kubernetes cuts a name to this before it adds its five characters. */
export const MAX_STEM = 58;
export const CUT_LENGTH = MAX_STEM + 5;

/** What is left of a hash or a time that was cut, with the five characters after it. */
export const CUT_ENDING = `(?:${GENERATED}{1,10}|[0-9]{1,10})${GENERATED}{5}`;

const FIRST_CRON_JOBS = Date.parse('2016-01-01');

const RUN = `(?:${HASH}|${CRON_TIME}|${SUFFIX})`;

/** Words that are spelt in the generated alphabet. */
const WORD = '-(?:https|httpd|dhcpd|mssql|pgsql|smtpd)';

const EC2_NODE = '-ip(?:-[0-9]{1,3}){4}(?:[.][a-z0-9.-]+)?';
const CONTROL_PLANE = 'etcd|kube-apiserver|kube-controller-manager|kube-scheduler|kube-proxy';

interface Rule {
  kinds: readonly string[];
  namespace?: string;
  /** Of the name, in characters. */
  length?: number;
  /** For the whole name, with one group: the workload. It must mean the same to Java, RE2 and JavaScript. */
  pattern: string;
}

const less = (ending: string): string => `(.+?)${ending}`;

/** The first that fits counts. Before them all, a Pod that is named after its Event's host loses that name. */
const WORKLOAD_RULES: readonly Rule[] = [
  { kinds: ['Pod', 'Job', 'DaemonSet'], pattern: `(.+${WORD})(?:${JOB_POD})?` },
  { kinds: ['Pod', 'Job'], length: CUT_LENGTH, pattern: less(`-${CUT_ENDING}`) },
  // An indexed Job keeps the index, and cuts its own name, which may end in a CronJob's time.
  { kinds: ['Pod'], length: CUT_LENGTH, pattern: less(`-[0-9]*${INDEX}${SUFFIX}`) },
  { kinds: ['Pod'], pattern: less(`${RUN}?${JOB_POD}`) },
  // Only the kubelet's Events about a static Pod have a host.
  { kinds: ['Pod'], pattern: less(EC2_NODE) },
  { kinds: ['Pod'], namespace: 'kube-system', pattern: `(${CONTROL_PLANE})-.+` },
  { kinds: ['Pod'], pattern: less(ORDINAL) },
  { kinds: ['Job', 'DaemonSet'], pattern: less(RUN) },
  { kinds: ['ReplicaSet'], pattern: less(HASH) },
  { kinds: ['ReplicationController'], pattern: less(INDEX) },
  { kinds: ['Pod', 'Job'], length: CUT_LENGTH, pattern: `(.+)${GENERATED}{5}` },
];

function sqlRule({ kinds, namespace, length, pattern }: Rule): string {
  const conditions = [
    `kind IN ${sqlList(kinds)}`,
    namespace && `namespace = ${sqlText(namespace)}`,
    length && `length(name) = ${length}`,
    `regexp_like(name, ${sqlWhole(pattern)})`,
  ];
  return `WHEN ${conditions.filter(Boolean).join(' AND ')}\n      THEN regexp_extract(name, ${sqlWhole(pattern)}, 1)`;
}

/** The CronJob that a Job's name points to, if it ends in a time that a run can have had by `now`, and not in a date. */
export function cronJobOf(job: string, now: number): string | undefined {
  const [, name, digits = ''] = /^(.+)-([0-9]{8}|[0-9]{10})$/.exec(job) ?? [];
  // Before Kubernetes 1.21 it was in seconds.
  const scheduled = Number(digits) * (digits.length === 8 ? MINUTE : SECOND);
  return scheduled >= FIRST_CRON_JOBS && scheduled <= now + DAY ? name : undefined;
}

/** Whether the column `name` is that of a static Pod on this node. */
export function sqlNamedAfter(node: string): string {
  return `length(name) > length(${node}) + 1 AND substr(name, length(name) - length(${node})) = '-' || ${node}`;
}

/** On the columns of a record. */
export const WORKLOAD = `CASE
    WHEN owner_name IS NOT NULL THEN owner_name
    WHEN kind = 'Pod' AND ${sqlNamedAfter('host')}
      THEN substr(name, 1, length(name) - length(host) - 1)
    ${WORKLOAD_RULES.map(sqlRule).join('\n    ')}
    ELSE name
  END`;

const COMPILED = WORKLOAD_RULES.map((rule) => ({ ...rule, whole: new RegExp(`^${rule.pattern}$`, 'su') }));

/** What `WORKLOAD` gives for this record. */
export function workloadOf(
  record: Partial<Record<'kind' | 'namespace' | 'name' | 'host' | 'owner_name', string>>,
): string | undefined {
  const { kind = '', namespace, name, host } = record;
  if (record.owner_name !== undefined) return record.owner_name;
  if (name === undefined) return undefined;
  if (kind === 'Pod' && host !== undefined && name.length > host.length + 1 && name.endsWith(`-${host}`)) {
    return name.slice(0, -host.length - 1);
  }
  for (const rule of COMPILED) {
    const applies =
      rule.kinds.includes(kind) &&
      (rule.namespace === undefined || rule.namespace === namespace) &&
      (rule.length === undefined || (name.length >= rule.length && [...name].length === rule.length));
    const workload = applies ? rule.whole.exec(name)?.[1] : undefined;
    if (workload !== undefined) return workload;
  }
  return name;
}

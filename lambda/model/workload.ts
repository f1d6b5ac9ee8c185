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

/** A time, a uuid or a long number in hex. */
const LONG_ID = '-(?:[0-9a-f]{13,32}|[0-9]{10,12}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})';

const RUN = `(?:${HASH}|${CRON_TIME}|${SUFFIX}|${LONG_ID})`;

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
  /** It drops the id of a run, which an owner that was looked up can have too. */
  ofRun?: true;
}

const less = (ending: string): string => `(.+?)${ending}`;

/** Airflow's eight random characters. They are told from a word by a digit, or by five consonants in a row. */
const TASK_ID = [
  ...Array.from({ length: 8 }, (_, at) => `[a-z]{${at}}[0-9][a-z0-9]{${7 - at}}`),
  ...Array.from({ length: 4 }, (_, at) => `[a-z]{${at}}[b-df-hj-np-tv-xz]{5}[a-z]{${3 - at}}`),
].join('|');

/** The kinds of which each object is one run, or one machine. */
const RUN_KINDS = [
  ...['Workflow', 'PipelineRun', 'CustomRun', 'SparkApplication', 'RayJob', 'Backup', 'Restore', 'VolumeSnapshot'],
  ...['NodeClaim', 'EphemeralRunnerSet'],
];

const run = (kinds: string[], ending: string): Rule => ({ kinds, pattern: less(ending), ofRun: true });

/** The first that fits counts. Before them all, a Pod that is named after its Event's host loses that name. */
const WORKLOAD_RULES: readonly Rule[] = [
  run(['Pod', 'EphemeralRunner'], `${SUFFIX}-runner${SUFFIX}(?:-workflow|-step-.+)?`),
  { kinds: ['Pod', 'Job', 'DaemonSet'], pattern: `(.+${WORD})(?:${JOB_POD})?` },
  { kinds: ['Pod', 'Job'], length: CUT_LENGTH, pattern: less(`-${CUT_ENDING}`) },
  // An indexed Job keeps the index, and cuts its own name, which may end in a CronJob's time.
  { kinds: ['Pod'], length: CUT_LENGTH, pattern: less(`-[0-9]*${INDEX}${SUFFIX}`) },
  { kinds: ['Pod'], pattern: less(`${RUN}?${JOB_POD}`) },
  // Spark, then Tekton, then a step of an Argo Workflow.
  run(['Pod'], `${LONG_ID}(?:-driver|-exec-[0-9]+)`),
  run(['Pod'], `(?:${SUFFIX}(?:-.+)?|-?[0-9a-f]{32})-pod(?:-retry[0-9]+)?`),
  run(['Pod'], `(?:${SUFFIX}|${LONG_ID})(?:-.+)?-[0-9]{6,10}`),
  run(['TaskRun'], `${SUFFIX}(?:-.+)?`),
  run(['AnalysisRun', 'Experiment'], `${HASH}-[0-9]+(?:-[0-9]+|-pre|-post)?(?:[.][0-9]+)?`),
  run(['Pod', 'Job', ...RUN_KINDS], LONG_ID),
  { ...run(['Job', ...RUN_KINDS], ''), pattern: `(.+${WORD})` },
  run(['Job', ...RUN_KINDS], SUFFIX),
  // Only the kubelet's Events about a static Pod have a host.
  { kinds: ['Pod'], pattern: less(EC2_NODE) },
  { kinds: ['Pod'], namespace: 'kube-system', pattern: `(${CONTROL_PLANE})-.+` },
  { kinds: ['Pod'], pattern: less(ORDINAL) },
  // Such as `broker01` or `oauth2v1`, which a person chose.
  { kinds: ['Pod'], pattern: '(.+-(?:[a-z]{4,7}[0-9]{1,4}|[a-z0-9]{4,}v[0-9]{1,2}|[0-9]{8}))', ofRun: true },
  run(['Pod'], `-(?:${TASK_ID})`),
  { kinds: ['Job', 'DaemonSet'], pattern: less(RUN) },
  { kinds: ['ReplicaSet'], pattern: less(HASH) },
  { kinds: ['ReplicationController'], pattern: less(INDEX) },
  { kinds: ['Pod', 'Job'], length: CUT_LENGTH, pattern: `(.+)${GENERATED}{5}` },
];

function sqlRule({ kinds, namespace, length, pattern, ofRun }: Rule): string {
  const [kind, name] = ofRun ? ['coalesce(owner_kind, kind)', 'coalesce(owner_name, name)'] : ['kind', 'name'];
  const conditions = [
    `${kind} IN ${sqlList(kinds)}`,
    !ofRun && 'owner_name IS NULL',
    namespace && `namespace = ${sqlText(namespace)}`,
    length && `length(name) = ${length}`,
    `regexp_like(${name}, ${sqlWhole(pattern)})`,
  ];
  return `WHEN ${conditions.filter(Boolean).join(' AND ')}\n      THEN regexp_extract(${name}, ${sqlWhole(pattern)}, 1)`;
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
    WHEN kind = 'Pod' AND owner_name IS NULL AND ${sqlNamedAfter('host')}
      THEN substr(name, 1, length(name) - length(host) - 1)
    ${WORKLOAD_RULES.map(sqlRule).join('\n    ')}
    ELSE coalesce(owner_name, name)
  END`;

const COMPILED = WORKLOAD_RULES.map((rule) => ({ ...rule, whole: new RegExp(`^${rule.pattern}$`, 'su') }));

/** What `WORKLOAD` gives for this record. */
export function workloadOf(
  record: Partial<Record<'kind' | 'namespace' | 'name' | 'host' | 'owner_kind' | 'owner_name', string>>,
): string | undefined {
  const { namespace, host, owner_kind, owner_name } = record;
  const [kind = '', name] = [owner_kind ?? record.kind, owner_name ?? record.name];
  if (name === undefined) return undefined;
  const isGuess = owner_name === undefined;
  if (isGuess && kind === 'Pod' && host !== undefined && name.length > host.length + 1 && name.endsWith(`-${host}`)) {
    return name.slice(0, -host.length - 1);
  }
  for (const rule of COMPILED) {
    const applies =
      rule.kinds.includes(kind) &&
      (isGuess || rule.ofRun) &&
      (rule.namespace === undefined || rule.namespace === namespace) &&
      (rule.length === undefined || (name.length >= rule.length && [...name].length === rule.length));
    const workload = applies ? rule.whole.exec(name)?.[1] : undefined;
    if (workload !== undefined) return workload;
  }
  return name;
}

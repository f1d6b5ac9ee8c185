import * as z from 'zod';
import { literally, sqlList, sqlText, sqlWhole } from '../../lambda/model/sql.js';
import {
  CRON_TIME,
  CUT_ENDING,
  CUT_LENGTH,
  GENERATED,
  HASH,
  JOB_POD,
  MAX_INDEX_DIGITS,
  MAX_STEM,
  ORDINAL,
  SUFFIX,
} from '../../lambda/model/workload.js';

/** kubectl's short names. Any other kind is matched as it is written, in any case, singular or plural. */
const SHORT_NAMES = new Map(
  Object.entries({
    cj: 'cronjob',
    cm: 'configmap',
    crd: 'customresourcedefinition',
    csr: 'certificatesigningrequest',
    deploy: 'deployment',
    ds: 'daemonset',
    ep: 'endpoints',
    hpa: 'horizontalpodautoscaler',
    ing: 'ingress',
    limits: 'limitrange',
    netpol: 'networkpolicy',
    no: 'node',
    ns: 'namespace',
    pdb: 'poddisruptionbudget',
    po: 'pod',
    pv: 'persistentvolume',
    pvc: 'persistentvolumeclaim',
    quota: 'resourcequota',
    rc: 'replicationcontroller',
    ro: 'rollout',
    rs: 'replicaset',
    sa: 'serviceaccount',
    sc: 'storageclass',
    sts: 'statefulset',
    svc: 'service',
  }),
);

/**
 * What a controller adds to its own name for the objects that it makes. These are the endings that `workload` drops,
 * but here the owner's name is known, so the Pods of a Job `migrate-2` are not taken for those of `migrate`.
 */
const OWNED: Record<string, Record<string, string>> = {
  deployment: { ReplicaSet: HASH, Pod: HASH + SUFFIX },
  rollout: { ReplicaSet: HASH, Pod: HASH + SUFFIX },
  replicaset: { Pod: SUFFIX },
  replicationcontroller: { Pod: SUFFIX },
  daemonset: { Pod: SUFFIX },
  statefulset: { Pod: ORDINAL },
  job: { Pod: JOB_POD },
  cronjob: { Job: CRON_TIME, Pod: CRON_TIME + JOB_POD },
};

const ABOVE: Record<string, string[]> = { replicaset: ['deployment', 'rollout'], job: ['cronjob'] };

/** In lower case. `workload` stands for the column of that name. */
export const USUAL_KINDS = [...SHORT_NAMES.values(), ...Object.keys(OWNED), 'workload'];

/** One of these that has a workload's name is the workload's. */
const NAMESAKES = ['HorizontalPodAutoscaler', 'Service', 'Ingress'];

/** The object of the filter `for`. `kinds` are the spellings that its kind may have, in lower case. */
interface NamedObject {
  kinds: string[];
  name: string;
}

const RULE = 'must be KIND/NAME, such as deploy/web, pod/web-0 or node/node-a';

export const kindAndName = z.string(RULE).regex(/^[A-Za-z][\w.-]*\/./, RULE);

export function parseObjectName(text: string): NamedObject {
  const kind = text.replace(/[./].*/s, '').toLowerCase();
  const singulars = [kind.replace(/s$/, ''), kind.replace(/es$/, ''), kind.replace(/ies$/, 'y')];
  return {
    kinds: [...new Set([SHORT_NAMES.get(kind) ?? kind, ...singulars])],
    name: text.slice(text.indexOf('/') + 1),
  };
}

export const isController = (kinds: string[]): boolean => kinds.some((kind) => Object.hasOwn(OWNED, kind));

export function isAboutNode(subject: string | undefined): boolean {
  return subject !== undefined && parseObjectName(subject).kinds.includes('node');
}

/** A condition on `events`: the object itself, and what it made or ran. For a node, its Pods must have been placed. */
export function sqlAbout(subject: string): string {
  const { kinds, name } = parseObjectName(subject);
  const text = sqlText(name);
  const conditions = [
    `lower(kind) IN ${sqlList(kinds)} AND name = ${text}`,
    `lower(owner_kind) IN ${sqlList(kinds)} AND owner_name = ${text}`,
  ];
  for (const kind of ['namespace', 'node', 'workload']) {
    if (kinds.includes(kind)) conditions.push(`${kind} = ${text}`);
  }
  const controller = Object.keys(OWNED).find((kind) => kinds.includes(kind));
  if (controller) conditions.push(...sqlOwned(controller, name));
  return conditions.map((it) => `(${it})`).join(' OR ');
}

function sqlOwned(controller: string, name: string): string[] {
  const named = (kind: string, pattern: string): string =>
    `kind = '${kind}' AND regexp_like(name, ${sqlWhole(pattern)}) AND ${sqlMayBeOwnedBy(controller, name)}`;
  const own = literally(name);
  const conditions = [
    `kind IN ${sqlList(NAMESAKES)} AND name = ${sqlText(name)}`,
    ...Object.entries(OWNED[controller] ?? {}).map(([kind, ending]) => named(kind, own + ending)),
    ...cutPodNames(controller, name).map((pattern) => `length(name) = ${CUT_LENGTH} AND ${named('Pod', pattern)}`),
  ];
  if (controller === 'statefulset') conditions.push(named('PersistentVolumeClaim', `.+-${own}${ORDINAL}`));
  if (controller === 'job') {
    // The Jobs that were made with this name as their generateName.
    const runs = [named('Job', own + SUFFIX), named('Pod', own + SUFFIX + JOB_POD)];
    conditions.push(...runs.map((it) => `${it} AND (workload = ${sqlText(name)} OR owner_name IS NOT NULL)`));
  }
  return conditions;
}

/** An owner that was looked up overrules the name, unless the controller can be below it. Any can be below a custom kind. */
function sqlMayBeOwnedBy(controller: string, name: string): string {
  const possible = [controller, ...(ABOVE[controller] ?? [])];
  const others = ['pod', ...Object.keys(OWNED)].filter((kind) => !possible.includes(kind));
  const ownName = literally(name) + (controller === 'job' ? `(?:${SUFFIX})?` : '');
  return `CASE WHEN lower(owner_kind) = '${controller}' THEN regexp_like(owner_name, ${sqlWhole(ownName)})
    ELSE lower(coalesce(owner_kind, '')) NOT IN ${sqlList(others)} END`;
}

/** Patterns for the controller's Pods whose names were cut to fit. */
function cutPodNames(controller: string, name: string): string[] {
  if (controller === 'statefulset') return [];
  const patterns = [`${literally(`${name}-`.slice(0, MAX_STEM))}(?:${CUT_ENDING}|${GENERATED}{5})`];
  if (controller === 'cronjob') patterns.push(`${literally(name)}-[0-9]*${JOB_POD}`);
  if (controller === 'job') {
    for (let digits = 1; digits <= MAX_INDEX_DIGITS; digits++) {
      patterns.push(`${literally(name.slice(0, MAX_STEM - digits - 2))}-[0-9]{${digits}}${SUFFIX}`);
    }
  }
  return patterns;
}

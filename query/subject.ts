import * as z from 'zod';
import { CRON_TIME, GENERATED, HASH, ORDINAL, SUFFIX, sqlText } from '../lambda/archive/views.js';
import { WIDER_SCHEMA } from './engine.js';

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
    rs: 'replicaset',
    sa: 'serviceaccount',
    sc: 'storageclass',
    sts: 'statefulset',
    svc: 'service',
  }),
);

/** What a controller adds to its own name for the objects that it makes. Their names are all that outlives them. */
const OWNED: Record<string, Record<string, string>> = {
  deployment: { ReplicaSet: HASH, Pod: HASH + SUFFIX },
  replicaset: { Pod: SUFFIX },
  replicationcontroller: { Pod: SUFFIX },
  daemonset: { Pod: SUFFIX },
  statefulset: { Pod: ORDINAL },
  job: { Pod: `(-[0-9]{1,6})?${SUFFIX}` },
  cronjob: { Job: CRON_TIME, Pod: CRON_TIME + SUFFIX },
};

/** Kubernetes cuts a name to this before it adds its five characters. */
const MAX_STEM = 58;

/** The object of the filter `for`. `kinds` are the spellings that its kind may have, in lower case. */
interface Subject {
  kinds: string[];
  name: string;
}

const RULE = 'must be KIND/NAME, such as deploy/web, pod/web-0 or node/node-a';

export const kindAndName = z.string(RULE).regex(/^[A-Za-z][\w.-]*\/./, RULE);

function parseSubject(text: string): Subject {
  const kind = text.replace(/[./].*/s, '').toLowerCase();
  const singulars = [kind.replace(/s$/, ''), kind.replace(/es$/, ''), kind.replace(/ies$/, 'y')];
  return {
    kinds: [...new Set([SHORT_NAMES.get(kind) ?? kind, ...singulars])],
    name: text.slice(text.indexOf('/') + 1),
  };
}

/** A condition on `events`: the object itself, and what it made or ran. */
export function sqlAbout(subject: string): string {
  const { kinds, name } = parseSubject(subject);
  const text = sqlText(name);
  const conditions = [`lower(kind) IN (${kinds.map(sqlText).join(', ')}) AND name = ${text}`];
  const owned = Object.entries(OWNED).find(([kind]) => kinds.includes(kind))?.[1] ?? {};
  for (const [kind, ending] of Object.entries(owned)) {
    conditions.push(`kind = '${kind}' AND regexp_full_match(name, regexp_escape(${text}) || '${ending}')`);
  }
  if (owned.Pod?.endsWith(SUFFIX)) {
    const stem = sqlText(`${name}-`.slice(0, MAX_STEM));
    const cutEnding = `regexp_escape(${stem}) || '(${GENERATED}|[0-9]){5,15}'`;
    conditions.push(`kind = 'Pod' AND length(name) = ${MAX_STEM + 5} AND regexp_full_match(name, ${cutEnding})`);
  }
  if (kinds.includes('namespace')) conditions.push(`namespace = ${text}`);
  if (kinds.includes('node')) {
    // By uid, since a StatefulSet's Pod comes back under the same name on another node.
    const pod = "concat_ws('/', cluster, namespace, name, object_uid)";
    const ranThere = `SELECT ${pod} FROM ${WIDER_SCHEMA}.events WHERE kind = 'Pod' AND node = ${text}`;
    conditions.push(`node = ${text}`, `kind = 'Pod' AND ${pod} IN (${ranThere})`);
  }
  return conditions.map((it) => `(${it})`).join(' OR ');
}

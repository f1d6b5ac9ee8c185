import type { ObjectReference } from '../../lambda/collect/enrich/object-source.js';
import type { KubeEvent } from '../../lambda/model/event.js';
import type { Enriched } from '../../lambda/model/record.js';
import { cronJobOf, HASH } from '../../lambda/model/workload.js';
import { type Rules, redactName } from '../../lambda/rules/apply.js';
import { type Labels, labelPicker, labelsColumn } from '../../lambda/rules/labels.js';
import { type Fields, isFields } from '../../lambda/settings.js';

const REPLICA_SET_ENDING = new RegExp(`${HASH}$`);

/** Reads the enriched columns from what kubernetes-event-exporter adds to `involvedObject`. */
export function exporterColumns(keys: readonly string[], rules: Rules | undefined): (event: KubeEvent) => Enriched {
  const pick = labelPicker(keys);
  return ({ involvedObject }) => {
    const { labels, ownerReferences }: Fields = involvedObject ?? {};
    const texts = Object.entries(isFields(labels) ? labels : {}).map(([key, value]) => [key, String(value ?? '')]);
    const all: Labels = Object.fromEntries(texts);
    const owner = ownerOf(Array.isArray(ownerReferences) ? ownerReferences : [], all);
    return {
      owner_kind: redactName(owner?.kind, rules),
      owner_name: redactName(owner?.name, rules),
      labels: labelsColumn(pick(all), rules),
    };
  };
}

/** The log has only the nearest owner, whose name tells what is above it. Undefined where it does not. */
function ownerOf(references: unknown[], labels: Labels): Pick<ObjectReference, 'kind' | 'name'> | undefined {
  const owners = references.filter(isFields);
  const only = owners.length === 1 && owners[0]?.controller === undefined ? owners[0] : undefined;
  const { kind, name } = owners.find(({ controller }) => controller === true) ?? only ?? {};
  if (typeof kind !== 'string' || typeof name !== 'string' || kind === 'Node') return undefined;

  const cronJob = kind === 'Job' ? cronJobOf(name, Date.now()) : undefined;
  if (cronJob !== undefined) return { kind: 'CronJob', name: cronJob };
  if (kind !== 'ReplicaSet') return { kind, name };
  if (!REPLICA_SET_ENDING.test(name)) return undefined;
  const maker = 'rollouts-pod-template-hash' in labels ? 'Rollout' : 'Deployment';
  return { kind: maker, name: name.replace(REPLICA_SET_ENDING, '') };
}

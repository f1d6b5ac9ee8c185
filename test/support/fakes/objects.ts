import { factsOf } from '../../../lambda/kubernetes/objects.js';

/** Objects in memory, held to the same contract as a real API server's. `answers` overrides a kind's. */
export class FakeObjects {
  objects = new Map();
  answers = {};
  asked = [];

  /** Gives the object as it is stored. */
  put({ kind, metadata, ...rest }) {
    const stored = {
      kind,
      metadata: { uid: crypto.randomUUID(), creationTimestamp: '2026-03-04T09:00:00Z', ...metadata },
      ...rest,
    };
    this.objects.set(`${kind}/${metadata.name}`, stored);
    return stored;
  }

  async get({ kind, name, ofJob }) {
    if (kind === 'Secret' || kind === 'ConfigMap' || name.includes('/')) return { kind: 'skipped' };
    this.asked.push(`${kind}/${name}`);
    if (this.answers[kind]) return { kind: this.answers[kind] };
    const isOfJob = (it) => it.kind === 'Pod' && it.metadata.ownerReferences?.[0].name === name;
    const object = ofJob ? [...this.objects.values()].findLast(isOfJob) : this.objects.get(`${kind}/${name}`);
    return object ? { kind: 'found', object: factsOf(kind, object) } : { kind: 'missing' };
  }
}

export const ownedBy = ({ apiVersion = 'apps/v1', kind, metadata: { name, uid } }) => [
  { apiVersion, kind, name, uid, controller: true },
];

let uids = 0;

/** etcd and an API server in memory, held to the same contract as the real ones. */
export class FakeCluster {
  uid = `cluster-${++uids}`;
  revision = 100;
  compacted = 0;
  /** Every change since the last compaction, each with the Event as it was before. */
  history = [];
  events = new Map();
  pageSize = 2;

  create(name, fields = {}) {
    return this.#write('ADDED', {
      count: 1,
      ...fields,
      metadata: { uid: `event-${++uids}`, ...fields.metadata, name },
    });
  }

  rewrite(name, fields) {
    const before = this.events.get(name);
    return this.#write('MODIFIED', { ...before, ...fields, metadata: before.metadata });
  }

  remove(name) {
    return this.#write('DELETED', this.events.get(name));
  }

  touch(revisions = 1) {
    this.revision += revisions;
  }

  compact(revision = ++this.revision) {
    this.compacted = Math.max(this.compacted, revision);
    this.history = this.history.filter((change) => change.revision >= this.compacted);
  }

  snapshot() {
    return { ...this, history: [...this.history], events: new Map(this.events) };
  }

  restore(snapshot) {
    Object.assign(this, snapshot, { history: [...snapshot.history], events: new Map(snapshot.events) });
  }

  async identify() {
    return this.uid;
  }

  async head() {
    return String(this.revision);
  }

  async time() {}

  async *list({ snapshot, newerThan = '0', resume }) {
    // As in a real token, a revision of -1 asks for the latest snapshot.
    const position = resume && JSON.parse(resume.token);
    const exact = position?.revision ?? -1;
    if (Math.max(exact, Number(snapshot?.revision ?? 0)) > this.revision) return yield { kind: 'ahead' };
    const revision = exact === -1 ? this.revision : exact;
    let after = position?.after;
    const items = this.#eventsAt(revision).filter(({ metadata }) => after === undefined || metadata.name > after);
    do {
      if (revision < this.compacted)
        return yield { kind: 'expired', token: after && JSON.stringify({ revision: -1, after }) };
      const page = items.splice(0, this.pageSize);
      after = page.at(-1)?.metadata.name;
      const events = page.filter(({ metadata }) => Number(metadata.resourceVersion) > Number(newerThan));
      const next = items.length > 0 ? { token: JSON.stringify({ revision, after }) } : undefined;
      yield { kind: 'page', events, older: page.length - events.length, revision: String(revision), next };
    } while (items.length > 0);
  }

  async *watch(after) {
    if (Number(after) + 1 < this.compacted) yield { type: 'EXPIRED' };
    else yield* this.history.filter((it) => it.revision > Number(after)).map(({ type, event }) => ({ type, event }));
  }

  #write(type, content) {
    const revision = ++this.revision;
    const event = { ...content, metadata: { ...content.metadata, resourceVersion: String(revision) } };
    const { name } = event.metadata;
    this.history.push({ type, event, revision, before: this.events.get(name) });
    if (type === 'DELETED') this.events.delete(name);
    else this.events.set(name, event);
    return event;
  }

  #eventsAt(revision) {
    const events = new Map(this.events);
    for (const { event, before } of this.history.filter((it) => it.revision > revision).reverse()) {
      if (before) events.set(event.metadata.name, before);
      else events.delete(event.metadata.name);
    }
    return [...events.keys()].sort().map((name) => events.get(name));
  }
}

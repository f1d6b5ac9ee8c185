/** A cluster for one run, in which just these versions were written since the last, and all are still there. */
export function sourceOf(uid, versions, revision, { isCompacted = false } = {}) {
  return {
    identify: async () => uid,
    time: async () => undefined,
    head: async () => revision,
    async *list() {
      yield { kind: 'page', events: versions, older: 0, revision };
    },
    async *watch() {
      if (isCompacted) return yield { type: 'EXPIRED' };
      for (const event of versions) yield { type: 'ADDED', event };
      yield { type: 'BOOKMARK', event: { metadata: { resourceVersion: revision } } };
    },
  };
}

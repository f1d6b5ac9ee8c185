import type { Change, EventSource, ListFailure, ListRequest, Page } from '../collect/event-source.js';
import { isNewer, type KubeEvent, revisionOf } from '../model/event.js';

/** A line of a watch's reply. */
export interface RecordedChange {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: KubeEvent;
}

/** A cluster played back from the recording of a watch that saw every Event from its start. */
export class RecordedSource implements EventSource {
  readonly #history: readonly RecordedChange[];

  constructor(history: readonly RecordedChange[]) {
    this.#history = history;
  }

  async identify(): Promise<string> {
    return 'recording';
  }

  async head(): Promise<string> {
    const last = this.#history.at(-1);
    return last ? revisionOf(last.object) : '1';
  }

  async time(): Promise<undefined> {
    return undefined;
  }

  async *list({ snapshot, newerThan = '' }: ListRequest): AsyncGenerator<Page | ListFailure> {
    const revision = await this.head();
    const live = new Map<unknown, KubeEvent>();
    for (const { type, object } of this.#history) {
      if (type === 'DELETED') live.delete(object.metadata?.uid);
      else live.set(object.metadata?.uid, object);
    }
    const events = [...live.values()].filter((event) => isNewer(revisionOf(event), newerThan));
    if (snapshot && isNewer(snapshot.revision, revision)) yield { kind: 'ahead' };
    else yield { kind: 'page', events, older: live.size - events.length, revision };
  }

  async *watch(after: string): AsyncGenerator<Change> {
    for (const { type, object } of this.#history) {
      if (isNewer(revisionOf(object), after)) yield { type, event: object };
    }
  }
}

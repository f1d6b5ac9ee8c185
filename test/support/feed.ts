import { collect } from '../../lambda/collect/run.js';
import { formatTime, HOUR, MINUTE } from '../../lambda/time.js';
import { anEvent } from './events.js';
import { MemoryArchive, MemoryCheckpoints } from './fakes/storage.js';
import { sourceOf } from './versions-source.js';

/** Writes a log through the real collector, from the versions that each run is to find. */
export class Feed {
  now = Date.parse('2026-03-04T10:00:00Z');
  cluster = 'prod';
  uid = 'first';
  archive = new MemoryArchive();
  checkpoints = new MemoryCheckpoints();
  #revision = 0;
  #lastRun;
  #known = new Map();

  constructor(parts = {}) {
    Object.assign(this, parts);
  }

  /** One run, `after` so long. With no Events it is a heartbeat, and the very first is the first sync. */
  collect(events = [], after = MINUTE) {
    this.now += after;
    return this.collectAt(events, () => this.now);
  }

  collectAt(events, clock, request = {}) {
    const versions = events.map((event) => {
      const resourceVersion = String(++this.#revision);
      const own = { uid: `uid-${event.metadata.name}`, creationTimestamp: event.firstTimestamp };
      return { ...event, metadata: { ...own, ...event.metadata, resourceVersion } };
    });
    const revision = String(++this.#revision);
    const source = sourceOf(this.uid, versions, revision, { isCompacted: clock() - this.#lastRun > 10 * MINUTE });
    this.#lastRun = clock();
    const { cluster, archive, checkpoints } = this;
    const settings = { trigger: 'cli', mode: 'list', startFrom: 'oldest', eventTtl: HOUR, acceptReplacedCluster: true };
    return collect({ ...settings, cluster, runId: revision, ...request }, { source, archive, checkpoints }, clock);
  }

  /** The next version of a Pod's Event, which has happened `times` more, just before the next minute's run. */
  happen(pod, times = 1, fields = {}, at = this.now + MINUTE - 1000) {
    const name = `${pod}.${fields.reason ?? 'BackOff'}`;
    const { count = 0, firstTimestamp = formatTime(at) } = this.#known.get(name) ?? {};
    const involvedObject = { kind: 'Pod', namespace: 'shop', name: pod, apiVersion: 'v1' };
    const counts = { count: count + times, firstTimestamp, lastTimestamp: formatTime(at) };
    const event = anEvent(name, { involvedObject, ...counts, ...fields });
    this.#known.set(name, event);
    return event;
  }
}

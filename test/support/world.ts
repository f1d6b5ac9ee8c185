import { collect } from '../../lambda/collect/run.js';
import { HOUR, MINUTE } from '../../lambda/time.js';
import { FakeCluster } from './fakes/cluster.js';
import { MemoryArchive, MemoryCheckpoints } from './fakes/storage.js';
import { gapsOf, recordsOf } from './stored.js';

let runs = 0;

export const aRequest = (fields = {}) => ({
  cluster: 'prod',
  runId: `run-${++runs}`,
  trigger: 'manual',
  mode: 'list',
  startFrom: 'oldest',
  eventTtl: HOUR,
  acceptReplacedCluster: true,
  ...fields,
});

/** The real core among fakes, with a clock that moves a minute before each run. */
export class World {
  now = Date.parse('2026-03-04T10:00:00Z');
  source = new FakeCluster();
  archive = new MemoryArchive();
  checkpoints = new MemoryCheckpoints();

  constructor(parts = {}) {
    Object.assign(this, parts);
  }

  /** `overrides` replaces methods of the ports for this run alone, as in `{ archive: { read } }`. */
  run(request = {}, overrides = {}) {
    this.now += MINUTE;
    const ports = ['source', 'archive', 'checkpoints'].map((name) => [name, overriding(this[name], overrides[name])]);
    return collect(aRequest({ ...this.request, ...request }), Object.fromEntries(ports), () => this.now);
  }

  /** No run comes for this long, and etcd forgets its history meanwhile. */
  outage(ms) {
    this.now += ms;
    this.source.touch();
    this.source.compact();
  }

  get checkpoint() {
    return this.checkpoints.items.get('prod');
  }

  get records() {
    return recordsOf(this.archive.objects);
  }

  get gaps() {
    return gapsOf(this.archive.objects);
  }
}

function overriding(port, methods = {}) {
  return new Proxy(port, {
    get: (target, name) =>
      methods[name] ?? (typeof target[name] === 'function' ? target[name].bind(target) : target[name]),
  });
}

export const crash = () => Promise.reject(new Error('crash'));

export async function* brokenList() {
  yield await crash();
}

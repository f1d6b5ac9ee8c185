import { MINUTE } from '../../lambda/time.js';
import { FakeCluster } from '../support/fakes/cluster.js';

/** A cluster that lives by the dice, and keeps the list of every version that it wrote. */
export class LivingCluster {
  source = Object.assign(new FakeCluster(), { uid: 'cluster-0' });
  /** Each Event's message is its index here, which tells versions apart even where a restore reuses a revision. */
  versions = [];
  /** Rises with each restore and replacement. */
  epoch = 0;
  /** Where the cluster stood at each head that a run has read. */
  heads = new Map();
  #beforeStall = 0;
  #backups = [];
  #nextCompaction = { at: 0, revision: 0 };

  constructor(sim) {
    this.sim = sim;
  }

  /** Where the cluster stands: a read that ends here has passed the first `horizon` versions. */
  get moment() {
    return { epoch: this.epoch, uid: this.source.uid, revision: this.source.revision, horizon: this.versions.length };
  }

  step(busyness) {
    const { dice, now, eventTtl } = this.sim;
    const { source } = this;
    for (const [name, event] of source.events) {
      if (now - this.versions[event.message].writtenAt >= eventTtl) this.#remove(name, 'expired');
    }
    if (dice.chance(busyness)) this.#change();
    if (dice.chance(0.3)) source.touch(dice.between(1, 4));
    if (dice.chance(0.02)) this.#backups.push(source.snapshot());
    // As the API server does: every five minutes, up to where it stood five minutes ago.
    if (this.sim.compacts && now >= this.#nextCompaction.at) {
      source.compact(this.#nextCompaction.revision);
      this.#nextCompaction = { at: now + 5 * MINUTE, revision: source.revision };
    }
  }

  create() {
    this.#write((message) => this.source.create(`e${message}`, { message, metadata: { uid: `uid-${message}` } }));
  }

  /** A run has waited for a stalled watch, which should have sent any version so far. */
  noteStall() {
    for (const version of this.versions.slice(this.#beforeStall)) version.stalledAt = this.sim.now;
    this.#beforeStall = this.versions.length;
  }

  restore() {
    this.#backups.length = this.sim.dice.between(Math.min(1, this.#backups.length), this.#backups.length);
    this.source.restore(this.#backups.at(-1) ?? this.source.snapshot());
    this.#newEpoch();
  }

  replace() {
    const revision = this.sim.dice.between(1, 2 * this.source.revision);
    this.source.restore(
      Object.assign(new FakeCluster(), { uid: `cluster-${this.epoch + 1}`, pageSize: this.source.pageSize, revision }),
    );
    this.#backups = [];
    this.#newEpoch();
  }

  #newEpoch() {
    this.epoch += 1;
    this.#nextCompaction = { at: 0, revision: 0 };
  }

  #change() {
    const { dice } = this.sim;
    const name = dice.chance(0.5) ? dice.pick([...this.source.events.keys()]) : undefined;
    if (!name) return this.create();
    if (dice.chance(0.4)) return this.#remove(name, 'deleted');
    this.#end(name, 'rewritten');
    this.#write((message) => this.source.rewrite(name, { message }));
  }

  #write(write) {
    write(String(this.versions.length));
    this.versions.push({ writtenAt: this.sim.now, revision: this.source.revision, epoch: this.epoch, ends: [] });
    this.source.history.at(-1).moment = this.moment;
  }

  #remove(name, cause) {
    this.#end(name, cause);
    this.source.remove(name);
    this.source.history.at(-1).moment = this.moment;
  }

  #end(name, cause) {
    const version = this.versions[this.source.events.get(name).message];
    // A restore can bring a version back, to end a second time.
    version.ends.push({ cause, at: this.sim.now, epoch: this.epoch, revision: this.source.revision + 1 });
  }
}

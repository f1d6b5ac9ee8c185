import assert from 'node:assert/strict';
import { Verification } from '../../lambda/archive/verify.js';
import { gapsOf, recordsOf } from '../support/stored.js';

const positionOf = (checkpoint) => `${checkpoint?.resourceVersion}@${checkpoint?.coveredUntil}`;

/** Holds the archive against the list of every version written. A version may be absent only for a stated reason. */
export class Oracle {
  /** The reads that were committed or became a heartbeat, in that order. */
  #reads = [];
  #readAt = new Map();
  #bestCovered = '';
  #firstRun;
  #hasTwoStarts = false;
  #gaps = [];
  #reported = [];
  /** Gap records whose run did not live to say so, or never learnt that it had put them. */
  #unsure = [];
  /** Whether the stored checkpoint was ever deleted or set back. */
  hasForgotten = false;

  constructor(sim) {
    this.sim = sim;
  }

  onLoad(run, checkpoint) {
    run.loaded = checkpoint;
    run.bestAtLoad = this.#bestCovered;
  }

  onBatch(run, header) {
    // The stated limit: the checkpoint went between a run's last look at it and its put of the very first batch.
    if (header.checkpoint.nextBatch === 2) {
      this.#hasTwoStarts ||= this.#firstRun !== undefined && [run, this.#firstRun].some((it) => it.lostCheckpointAtPut);
      this.#firstRun = run;
    }
    // Judged at the end: an error thrown in a port would pass for one more fault.
    if (header.gap) this.#gaps.push({ run, gap: header.gap, hadForgotten: this.hasForgotten });
    if (run.read) this.#tookEffect(run, header.checkpoint, header.gap);
  }

  onCheckpoint(run, before, checkpoint) {
    if (before?.nextBatch === checkpoint.nextBatch) this.#tookEffect(run, checkpoint);
    if (checkpoint.coveredUntil < before?.coveredUntil) this.hasForgotten = true;
    if (checkpoint.coveredUntil > this.#bestCovered) this.#bestCovered = checkpoint.coveredUntil;
  }

  onEnd(run, { gaps }) {
    if (!run.isKilled) this.#reported.push(...gaps.map(({ batch }) => batch));
    if (run.isKilled || run.hasLostReply) this.#unsure.push(...run.gapsPut);
  }

  #tookEffect(run, checkpoint, gap?) {
    const read = { ...run.read, run, gap, previous: this.#readAt.get(positionOf(run.from)) };
    this.#reads.push(read);
    this.#readAt.set(positionOf(checkpoint), read);
  }

  #checkGap({ run, gap, hadForgotten }) {
    const { sim } = this;
    const previous = this.#readAt.get(positionOf(run.from));
    assert(!sim.isHealthy, `a false gap in a healthy run: ${JSON.stringify(gap)}`);
    const isTrue = {
      'events-expired': Date.parse(gap.gap_end) - Date.parse(run.from.coveredUntil) > sim.eventTtl,
      'history-expired': run.sawExpired || run.head?.revision - run.from.resourceVersion > 50_000,
      'revision-rewound': run.read.epoch !== previous.epoch,
      'cluster-replaced': run.identified !== run.from.clusterUid,
    }[gap.reason];
    assert(isTrue, `a gap with a false reason: ${JSON.stringify(gap)}`);
    sim.count('gaps', gap.reason);
    if (run.bestAtLoad <= run.from.coveredUntil || !gap.reason.endsWith('expired')) return;
    assert(
      hadForgotten && positionOf(run.loaded) === positionOf(run.from),
      `a false gap from a paused run: ${JSON.stringify(gap)}`,
    );
    sim.count('limits', 'needless gap after forgotten heartbeats');
  }

  async judge() {
    const { archive, checkpoints, cluster, now } = this.sim;
    if (this.#hasTwoStarts) this.sim.count('limits', 'log begun twice');
    for (const recorded of this.#gaps) this.#checkGap(recorded);
    const archived = new Map();
    for (const { message, origin, batch } of recordsOf(archive.objects)) {
      const isInOtherStart = this.#hasTwoStarts && archived.get(message) === 1;
      if (archived.has(message) && !isInOtherStart) {
        assert(origin === 'resync', `a duplicate: version ${message} is in batch ${batch} again`);
        this.sim.count('limits', 'version listed again by a resync');
      }
      archived.set(message, archived.has(message) ? 'several' : batch);
    }

    const gaps = gapsOf(archive.objects);
    for (const [index, version] of cluster.versions.entries()) {
      const time = new Date(version.writtenAt).toISOString();
      if (archived.has(String(index))) this.sim.count('versions', 'archived');
      else if (gaps.some((gap) => gap.gap_start <= time && time <= gap.gap_end)) this.sim.count('versions', 'in a gap');
      else this.#excuse(index, version);
    }

    assert.equal(new Set(this.#reported).size, this.#reported.length, 'a gap was reported twice');
    for (const { batch } of gaps.filter((gap) => !this.#reported.includes(gap.batch))) {
      assert(this.#unsure.includes(batch), `no run reported the gap of batch ${batch}`);
      this.sim.count('limits', 'gap on record but not in the metric');
    }
    const { problems } = await new Verification(archive, 'prod', now).run(checkpoints);
    const expected = this.#hasTwoStarts ? [true] : [];
    const found = problems.map(({ message }) => /0{11}1\.ndjson\.gz comes after batch 1/.test(message) || message);
    assert.deepEqual(found, expected);
  }

  /** The first read that went past a version answers for it. */
  #excuse(index, version) {
    const read = this.#reads.find(({ horizon }) => horizon > index);
    assert(read, `no read ever reached version ${index}`);
    const { run, previous, kind } = read;
    const end = version.ends.findLast(({ epoch, revision }) => (epoch - read.epoch || revision - read.revision) <= 0);
    const hadEnded = end !== undefined || version.epoch !== read.epoch;

    if (!previous && (hadEnded || run.startFrom === 'now')) return this.sim.count('versions', 'before the first read');
    // The sign of a restore is a head below the checkpoint, and that of a replacement is a UID that was read.
    const isOtherEpoch = previous && (previous.epoch !== read.epoch || (run.epochOfList ?? read.epoch) !== read.epoch);
    if (isOtherEpoch && read.revision >= run.from.resourceVersion && !read.gap?.reason.match(/rewound|replaced/)) {
      const isReplaced = previous.uid !== read.uid;
      const wasSeen = run.identified && run.from.clusterUid && run.identified !== run.from.clusterUid;
      if (!wasSeen) return this.sim.count('limits', `lost to an unnoticed ${isReplaced ? 'replacement' : 'restore'}`);
    }
    if (hadEnded && run.mode === 'list' && end && end.cause !== 'expired') {
      return this.sim.count('versions', 'rewritten or deleted between two lists');
    }
    if (hadEnded && ((kind === 'exact' && run.isStalled) || previous?.run.isStalled)) {
      return this.sim.count('limits', 'lost to a stalled watch');
    }
    assert.fail(`an unrecorded loss: version ${index} ${JSON.stringify(version)}, passed by ${run.id}'s ${kind}`);
  }
}

import assert from 'node:assert/strict';
import { Verification } from '../../lambda/log/verify.js';
import { MINUTE } from '../../lambda/time.js';
import { gapsOf, recordsOf } from '../support/stored.js';
import { excuseFor } from './excuses.js';

const passOf = ({ pass }) => pass && `${pass.revision}@${pass.startedAt}`;
const lastHeadOf = (from) => from.pass?.revision ?? from.unconfirmed?.head ?? from.resourceVersion;
const positionOf = (checkpoint) => `${checkpoint?.resourceVersion}@${checkpoint?.coveredUntil}`;

/** Holds the archive against the list of every version written. A version may be absent only for a stated reason. */
export class Oracle {
  /** The reads that moved the revision, by a batch or a heartbeat, in that order. */
  #reads = [];
  #readAt = new Map();
  /** How each list that took several runs began. */
  #passes = new Map();
  #bestCovered = '';
  #firstRun;
  #hasTwoStarts = false;
  #gaps = [];
  #alarms = [];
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
    if (header.gap) this.#gaps.push({ run, gap: header.gap, at: this.sim.now, hadForgotten: this.hasForgotten });
    if (run.from) this.#tookEffect(run, header.checkpoint, header.gap);
  }

  onCheckpoint(run, before, checkpoint) {
    if (before?.nextBatch === checkpoint.nextBatch && !run.isOver) this.#tookEffect(run, checkpoint);
    if (checkpoint.coveredUntil < before?.coveredUntil) this.hasForgotten = true;
    if (checkpoint.coveredUntil > this.#bestCovered) this.#bestCovered = checkpoint.coveredUntil;
  }

  /** A run gives up its replay only for a cause, and says so. */
  onSummary(run, { replayed }) {
    const { from, firstHead } = run;
    if (replayed === undefined) return;
    this.sim.count('replays', `${run.mode}, replayed: ${replayed}`);
    const hasListed = run.hasListedFromCheckpoint || from.pass || run.identified !== from.clusterUid;
    assert(run.mode === 'follow' || hasListed, `${run.id} did not list`);
    if (replayed) return;
    assert(!this.sim.isHealthy, `no replay in the healthy ${run.id}`);
    const isTooLong = firstHead?.revision - lastHeadOf(from) > 50_000;
    const isListCut = from.pass || run.isSmall || run.timeLeft() <= 0;
    const hasCause = run.sawExpired || run.hasWaitedInVain || run.hasWatchFailed || isTooLong || isListCut;
    const isPastTtl =
      this.sim.now + run.clockError - Date.parse(from.unconfirmed?.provenUntil ?? from.coveredUntil) >
      this.sim.eventTtl;
    assert(hasCause || isPastTtl || run.epochOfList > 0, `${run.id} gave up its replay for no cause`);
  }

  onMetrics({ Gaps }) {
    if (Gaps > 0) this.#alarms.push({ at: this.sim.now, count: Gaps });
  }

  #tookEffect(run, checkpoint, gap?) {
    const isResync = /rewound|replaced/.test(gap?.reason);
    const continued = run.from.pass && !isResync && this.#passes.get(passOf(run.from));
    const previous = this.#readAt.get(positionOf(run.from));
    const begun = continued || { ...this.#momentOf(run, checkpoint, previous), run, isResync, previous };
    const epochs = [...(begun.epochs ?? []), begun.epoch, run.epochOfList ?? begun.epoch];
    const read = {
      ...begun,
      epochs,
      lastRun: run,
      told: checkpoint.unreplayed?.until >= checkpoint.coveredUntil ? checkpoint.unreplayed : undefined,
      hasLostSnapshot: begun.hasLostSnapshot || run.hasLostSnapshot,
      endedAt: this.sim.now,
    };
    if (checkpoint.pass) {
      this.#passes.set(passOf(checkpoint), read);
      if (continued) this.sim.count('lists', read.hasLostSnapshot ? 'resumed in a later snapshot' : 'resumed');
      return;
    }
    this.#reads.push(read);
    this.#readAt.set(positionOf(checkpoint), read);
  }

  /** Where the cluster stood at the revision that a run has come to. */
  #momentOf(run, checkpoint, previous) {
    const revision = checkpoint.pass?.revision ?? checkpoint.resourceVersion;
    const isListed = !run.from.resourceVersion || checkpoint.pass || !checkpoint.unconfirmed;
    const moment = run.received.get(revision) ?? (isListed ? run.seen.get(revision) : undefined);
    if (moment) return moment;
    if (revision !== run.from.resourceVersion) return this.sim.cluster.heads.get(revision);
    if (run.firstHead.epoch !== previous.epoch) return { ...run.firstHead, kind: 'silence' };
    const { epoch, uid, horizon } = previous;
    return { epoch, uid, horizon, revision: Number(revision), kind: 'silence' };
  }

  #checkGap({ run, gap, hadForgotten }) {
    const { sim } = this;
    const { from } = run;
    assert(!sim.isHealthy, `a false gap in a healthy run: ${JSON.stringify(gap)}`);
    const lastHead = lastHeadOf(from);
    const isTrue = {
      'events-expired': Date.parse(gap.gap_end) - Date.parse(gap.gap_start) - 10 * MINUTE > sim.eventTtl,
      'history-expired':
        run.sawExpired ||
        run.hasWaitedInVain ||
        run.timeLeft() <= 0 ||
        from.pass?.gap === 'if-new' ||
        run.head?.revision - lastHead > 50_000,
      'revision-rewound':
        run.epochOfList > 0 &&
        (run.head?.revision < Math.max(lastHead, run.firstHead?.revision ?? 0) || (from.pass && run.wasAhead)),
      'cluster-replaced': run.identified !== from.clusterUid,
    }[gap.reason];
    assert(isTrue, `a gap with a false reason: ${JSON.stringify(gap)}`);
    sim.count('gaps', gap.reason);
    if (!from.coveredUntil || run.bestAtLoad <= from.coveredUntil || !gap.reason.endsWith('expired')) return;
    assert(
      hadForgotten && positionOf(run.loaded) === positionOf(from),
      `a false gap from a paused run: ${JSON.stringify(gap)}`,
    );
    sim.count('limits', 'needless gap after forgotten heartbeats');
  }

  async judge() {
    const { archive, checkpoints, now } = this.sim;
    if (this.#hasTwoStarts) this.sim.count('limits', 'log begun twice');
    for (const recorded of this.#gaps) this.#checkGap(recorded);
    this.#checkLosses(this.#checkDuplicates());
    this.#checkAlarms();

    const { problems } = await new Verification(archive, 'prod', () => now).run(checkpoints);
    const expected = this.#hasTwoStarts ? [true] : [];
    const found = problems.map(({ message }) => /0{11}1\.ndjson\.gz comes after batch 1/.test(message) || message);
    assert.deepEqual(found, expected);
  }

  /** Gives the versions that are archived. */
  #checkDuplicates() {
    const archived = new Map();
    for (const { message, origin, batch } of recordsOf(this.sim.archive.objects)) {
      const isInOtherStart = this.#hasTwoStarts && archived.get(message) === 1;
      if (archived.has(message) && !isInOtherStart) {
        assert(origin === 'resync', `a duplicate: version ${message} is in batch ${batch} again`);
        this.sim.count('limits', 'version listed again by a resync');
      }
      archived.set(message, archived.has(message) ? 'several' : batch);
    }
    return archived;
  }

  #checkLosses(archived) {
    const { sim } = this;
    const skewOf = (batch) => this.#gaps.find(({ gap }) => gap.batch === batch).run.clockError;
    const spans = gapsOf(sim.archive.objects).map((gap) => [
      Date.parse(gap.gap_start),
      Date.parse(gap.gap_end) - skewOf(gap.batch),
    ]);
    for (const [index, version] of sim.cluster.versions.entries()) {
      if (archived.has(String(index))) {
        sim.count('versions', 'archived');
      } else if (spans.some(([start, end]) => start <= version.writtenAt && version.writtenAt <= end)) {
        sim.count('versions', 'in a gap');
      } else {
        // The first read that went past a version answers for it.
        const read = this.#reads.find(({ horizon }) => horizon > index);
        assert(read, `no read ever reached version ${index}`);
        const excuse = excuseFor(version, read, sim.eventTtl);
        assert(
          excuse,
          `an unrecorded loss: version ${index} ${JSON.stringify(version)}, passed by ${read.run.id}'s ${read.kind}`,
        );
        sim.count(...excuse);
      }
    }
  }

  /** From each gap on, the metric has counted at least the gaps from that one on. */
  #checkAlarms() {
    for (const [index, { gap, at }] of this.#gaps.entries()) {
      const counted = this.#alarms.filter((alarm) => alarm.at >= at).reduce((sum, { count }) => sum + count, 0);
      assert(counted >= this.#gaps.length - index, `the gap of batch ${gap.batch} never reached the alarm`);
    }
  }
}

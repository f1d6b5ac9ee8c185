import { SECOND } from '../../lambda/time.js';

/** A sound watch sends its first line within this. */
const ETCD_TICK = 100;

/** The cluster as one run sees it. It notes in `run` where the cluster stood for each thing that was read. */
export function faultySource(sim, run, { gate, call }) {
  const { scheduler, dice, cluster } = sim;
  const { source } = cluster;
  run.seen = new Map();
  run.received = new Map();

  /** A restore or a replacement restarts the API server, which ends its replies. So does the run's deadline. */
  async function stillConnected(step, { epoch }) {
    await gate(step);
    if (epoch !== cluster.epoch) throw new Error('connection reset');
    if (run.timeLeft() <= 0) throw new Error('deadline');
  }

  /** Whether the watch sends on after a pause. One that is merely late is waited for, if the run is patient. */
  async function outlasts(pause, patience, { isStalled = true } = {}) {
    const began = sim.now;
    const giveUp = async () => {
      const ms = patience ? await patience() : SECOND;
      await scheduler.sleep(Math.min(Math.max(0, began + ms - sim.now), run.timeLeft()));
      return { ms };
    };
    const silence = await Promise.race([
      giveUp(),
      ...(pause < Number.POSITIVE_INFINITY ? [scheduler.sleep(pause)] : []),
    ]);
    if (run.timeLeft() <= 0) throw new Error('deadline');
    if (!silence) return true;
    run.hasWaitedInVain ||= silence.ms > 3 * SECOND;
    if (isStalled && silence.ms >= 3 * SECOND) cluster.noteStall();
    return false;
  }

  function firstPause() {
    if (sim.watches.state === 'silent' || sim.strikes('silent watch')) return Number.POSITIVE_INFINITY;
    return sim.strikes('late watch') ? dice.between(1.5 * SECOND, 7 * SECOND) : dice.between(0, ETCD_TICK);
  }

  async function* watch(after, patience) {
    await gate(`begins watch ${after}`);
    const opened = cluster.moment;
    run.watchedAfter = Number(after);
    if (sim.watches.state === 'denied') throw new Error('forbidden');
    // After a restore, what the list showed may never come.
    run.hasWaitedInVain ||= patience !== undefined && opened.epoch !== run.head.epoch;
    if (!(await outlasts(firstPause(), patience))) return;
    await stillConnected('watch', opened);
    let sent = after;
    // A watch stays open, so it also sends what is written while the list beside it runs.
    for (const round of [undefined, patience]) {
      await round?.();
      if (round) await stillConnected('watch', opened);
      const moments = new Map(source.history.map(({ event, moment }) => [event, moment]));
      for await (const change of source.watch(sent)) {
        if (sim.strikes('failing watch')) throw new Error('ERROR 500');
        if (change.type === 'EXPIRED') run.sawExpired = true;
        else sent = change.event.metadata.resourceVersion;
        if (change.event) run.received.set(sent, { ...moments.get(change.event), kind: 'watch' });
        yield change;
        if (sim.watches.state === 'trickling' || sim.strikes('stalled watch')) {
          await outlasts(Number.POSITIVE_INFINITY, patience);
          return;
        }
        if (dice.chance(0.2)) await stillConnected('watch', opened);
      }
    }
    await outlasts(Number.POSITIVE_INFINITY, patience, { isStalled: false });
    await stillConnected('ends watch', opened);
  }

  return {
    time: async () => sim.now,
    identify: () =>
      call('identify', async () => {
        run.from = run.loaded;
        run.identified = sim.mayIdentify ? await source.identify() : undefined;
        return run.identified;
      }),
    head: () =>
      call('head', () => {
        run.head = cluster.moment;
        run.firstHead ??= { ...run.head, at: sim.now };
        cluster.heads.set(String(run.head.revision), { ...run.head, kind: 'silence' });
        run.seen.set(String(run.head.revision), { ...run.head, kind: 'head' });
        return source.head();
      }),
    async *list(request) {
      run.hasListedFromCheckpoint ||= request.snapshot?.match === 'NotOlderThan';
      await call(`list ${JSON.stringify(request)}`, () => {});
      const { moment } = cluster;
      if (!request.resume) run.seen.set(String(moment.revision), { ...moment, kind: 'list' });
      run.epochOfList = moment.epoch;
      for await (const page of source.list(request)) {
        run.wasAhead ||= page.kind === 'ahead';
        run.hasLostSnapshot ||= page.kind === 'expired';
        await stillConnected(page.kind, moment);
        yield page;
      }
    },
    async *watch(after, patience) {
      try {
        yield* watch(after, patience);
      } catch (error) {
        run.hasWatchFailed = true;
        throw error;
      }
    },
  };
}

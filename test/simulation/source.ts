import { SECOND } from '../../lambda/time.js';

/** The cluster as one run sees it. It notes in `run` where the cluster stood for each thing that was read. */
export function faultySource(sim, run, { gate, call }) {
  const { scheduler, dice, cluster } = sim;
  const { source } = cluster;
  run.seen = new Map();

  /** A restore or a replacement restarts the API server, which ends its replies. So does the run's deadline. */
  async function stillConnected(step, { epoch }) {
    await gate(step);
    if (epoch !== cluster.epoch) throw new Error('connection reset');
    if (run.timeLeft() <= 0) throw new Error('deadline');
  }

  /** Whether the watch sends on after a pause. One that is merely late is waited for, if the run is patient. */
  async function outlasts(pause, patience) {
    const waited = Math.min(pause, patience?.ms ?? SECOND, run.timeLeft());
    await scheduler.sleep(waited);
    run.isStalled ||= waited < pause;
    run.hasWaitedInVain ||= waited < pause && patience?.ms > 3 * SECOND;
    if (run.timeLeft() <= 0) throw new Error('deadline');
    return waited === pause;
  }

  function firstPause() {
    if (sim.watches.state === 'silent' || sim.strikes('silent watch')) return Number.POSITIVE_INFINITY;
    return sim.strikes('late watch') ? dice.between(1.5 * SECOND, 7 * SECOND) : 0;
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
        run.seen.set(String(run.head.revision), { ...run.head, kind: 'head' });
        return source.head();
      }),
    list: (request, onPage) =>
      call(`list ${JSON.stringify(request)}`, async () => {
        const isExact = request.snapshot?.match === 'Exact';
        const { moment } = cluster;
        const snapshot = { ...(isExact ? run.head : moment), kind: isExact ? 'exact' : 'list' };
        if (!request.resume) run.seen.set(String(snapshot.revision), snapshot);
        run.epochOfList = moment.epoch;
        const outcome = await source.list(request, async (page) => {
          await stillConnected('page', moment);
          await onPage(page);
        });
        run.wasAhead ||= outcome.kind === 'ahead';
        run.hasLostSnapshot ||= outcome.kind === 'expired';
        return outcome;
      }),
    async *watch(after, patience) {
      await gate(`begins watch ${after}`);
      const opened = cluster.moment;
      // After a restore, what the list showed may never come.
      run.hasWaitedInVain ||= patience !== undefined && opened.epoch !== run.head.epoch;
      if (!(await outlasts(firstPause(), patience))) return;
      await stillConnected('watch', opened);
      const moments = new Map(source.history.map(({ event, moment }) => [event, moment]));
      for await (const change of source.watch(after)) {
        if (sim.strikes('failing watch')) throw new Error('ERROR 500');
        if (change.type === 'EXPIRED') run.sawExpired = true;
        else run.seen.set(change.event.metadata.resourceVersion, { ...moments.get(change.event), kind: 'watch' });
        yield change;
        if (sim.watches.state === 'trickling' || sim.strikes('stalled watch')) {
          await outlasts(Number.POSITIVE_INFINITY, patience);
          return;
        }
        if (dice.chance(0.2)) await stillConnected('watch', opened);
      }
      await stillConnected('ends watch', opened);
    },
  };
}

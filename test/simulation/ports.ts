import { decodeHeader } from '../../lambda/archive/header.js';
import { placeOfBatchKey, placeOfGapKey } from '../../lambda/archive/keys.js';
import { MINUTE, SECOND } from '../../lambda/time.js';

/**
 * One run's ports: the fakes, with time passing and faults striking before and after each call. They note in `run`
 * what it really read, for the oracle.
 */
export function faultyPorts(sim, run) {
  const { scheduler, dice, cluster, archive, checkpoints, oracle } = sim;
  const { source } = cluster;

  async function gate(step) {
    sim.trace(`${run.id} ${step}`);
    if (sim.strikes('crash')) {
      run.isKilled = true;
      throw new Error('killed');
    }
    if (sim.strikes('long pause')) await scheduler.sleep(dice.between(1, dice.pick([3, 15, 150])) * MINUTE);
    await scheduler.sleep(dice.between(1, 300));
  }

  async function call(step, act) {
    await gate(`begins ${step}`);
    if (sim.strikes('throttling')) {
      await scheduler.sleep(dice.between(1, 32) * SECOND);
      if (dice.chance(0.5)) throw new Error('throttled');
    }
    const result = await act();
    await gate(`ends ${step}`);
    return result;
  }

  /** The SDK's retry of a write that landed finds its condition false, or fails outright. */
  const write = (step, act, refused) =>
    call(step, async () => {
      const result = await act();
      if (!sim.strikes('lost reply')) return result;
      run.hasLostReply = true;
      if (dice.chance(0.5)) throw new Error('lost reply');
      return refused;
    });

  /** A restore or a replacement restarts the API server, which ends its replies. */
  async function stillConnected(step, { epoch }) {
    await gate(step);
    if (epoch !== cluster.epoch) throw new Error('connection reset');
  }

  return {
    archive: {
      url: archive.url,
      read: (key, length) => call(`read ${key}`, () => archive.read(key, length)),
      list: (prefix) => call(`list ${prefix}`, () => archive.list(prefix)),
      putIfAbsent(key, body) {
        const put = async () => {
          const [result, place] = [await archive.putIfAbsent(key, body), placeOfBatchKey(key)];
          const isSameLog = (await checkpoints.load('prod'))?.createdAt === run.loaded?.createdAt;
          run.lostCheckpointAtPut ||= place?.batch === 1 && !isSameLog;
          if (result === 'created' && place) oracle.onBatch(run, decodeHeader(body, place.batch, key));
          if (result === 'created' && !place) run.gapsPut.push(placeOfGapKey(key).batch);
          return result;
        };
        return write(`put ${key}`, put, 'exists');
      },
    },
    checkpoints: {
      load: (name) =>
        call('load', async () => {
          const checkpoint = await checkpoints.load(name);
          oracle.onLoad(run, checkpoint);
          return checkpoint;
        }),
      write(name, checkpoint, expected) {
        const put = async () => {
          const before = await checkpoints.load(name);
          const result = await checkpoints.write(name, checkpoint, expected);
          if (result === 'written') oracle.onCheckpoint(run, before, checkpoint);
          return result;
        };
        return write(`write ${JSON.stringify(checkpoint)}`, put, 'moved');
      },
    },
    source: {
      identify: () =>
        call('identify', async () => {
          run.from = run.loaded;
          run.identified = sim.mayIdentify ? await source.identify() : undefined;
          return run.identified;
        }),
      head: () =>
        call('head', () => {
          run.head = cluster.moment;
          run.read ??= { kind: 'head', ...run.head };
          return source.head();
        }),
      list: (request, onPage) =>
        call(`list ${JSON.stringify(request)}`, () => {
          const isExact = request.snapshot?.match === 'Exact';
          const { moment } = cluster;
          run.read = { ...(isExact ? run.head : moment), kind: isExact ? 'exact' : 'list' };
          run.epochOfList = moment.epoch;
          return source.list(request, (page) => onPage(page).then(() => stillConnected('page', moment)));
        }),
      async *watch(after) {
        await gate(`begins watch ${after}`);
        const opened = cluster.moment;
        if (sim.strikes('slow watch')) {
          run.isStalled = true;
          return;
        }
        const moments = new Map(source.history.map(({ event, moment }) => [event, moment]));
        for await (const change of source.watch(after)) {
          if (sim.strikes('failing watch')) throw new Error('ERROR 500');
          if (sim.strikes('stalled watch')) {
            run.isStalled = true;
            return;
          }
          if (change.type === 'EXPIRED') run.sawExpired = true;
          else run.read = { ...moments.get(change.event), kind: 'watch' };
          yield change;
          if (dice.chance(0.2)) await stillConnected('watch', opened);
        }
        await stillConnected('ends watch', opened);
      },
    },
  };
}

import { decodeHeader } from '../../lambda/log/header.js';
import { placeOfBatchKey } from '../../lambda/log/keys.js';
import { MINUTE, SECOND } from '../../lambda/time.js';
import { faultySource } from './source.js';

/**
 * One run's ports: the fakes, with time passing and faults striking before and after each call. They note in `run`
 * what it really read, for the oracle.
 */
export function faultyPorts(sim, run) {
  const { scheduler, dice, archive, checkpoints, oracle } = sim;

  async function gate(step) {
    sim.trace(`${run.id} ${step}`);
    if (run.isKilled || sim.strikes('crash')) {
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
      if (dice.chance(0.5)) throw new Error('lost reply');
      return refused;
    });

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
    source: faultySource(sim, run, { gate, call }),
  };
}

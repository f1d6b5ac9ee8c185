// slow: it runs many seeds
import { createHash } from 'node:crypto';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Draft } from '../../lambda/collect/draft.js';
import { decodeHeader } from '../../lambda/log/header.js';
import { placeOfBatchKey } from '../../lambda/log/keys.js';
import { FAULTS, newTally, simulate } from './simulation.js';

async function playSeeds(count, options) {
  for (let seed = 1; seed <= count; seed++) await simulate(seed, options);
}

test('the promise holds under every kind of fault', async () => {
  const tally = newTally();
  await playSeeds(300, { tally });
  expect(Object.keys(tally.faults).sort()).toEqual([...Object.keys(FAULTS), 'midnight'].sort());
  expect(Object.keys(tally.gaps)).toHaveLength(4);
  expect(Object.keys(tally.lists).sort()).toEqual(['resumed', 'resumed in a later snapshot']);
  expect(Object.keys(tally.replays)).toHaveLength(4);
  expect(tally.versions.archived).toBeGreaterThan(tally.versions['in a gap']);
});

test('a seed replays step for step', async () => {
  const traceOf = async (seed) => {
    const hash = createHash('sha256');
    await simulate(seed, { onTrace: (line) => hash.update(line) });
    return hash.digest('hex');
  };
  expect(await traceOf(7)).toBe(await traceOf(7));
  expect(await traceOf(7)).not.toBe(await traceOf(8));
});

/** The first failure of this kind. A break can show in other ways too, which prove less. */
async function firstFailure(sabotage, kind) {
  for (let seed = 1; seed <= 100; seed++) {
    const failure = await simulate(seed, { sabotage }).catch((error) => error);
    if (kind.test(failure?.message)) return failure.message;
  }
}

test('it catches an unconditional put', async () => {
  const sabotage = ({ archive }) => {
    const { putIfAbsent } = archive;
    archive.putIfAbsent = (key, body) => {
      if (placeOfBatchKey(key)) archive.objects.delete(key);
      return putIfAbsent.call(archive, key, body);
    };
  };
  expect(await firstFailure(sabotage, /a duplicate/)).toMatch(/^seed (\d+): .*\nReplay it with: .* --seed \1$/);
});

test('it catches a key that depends on the head', async () => {
  const sabotage = ({ archive }) => {
    const { putIfAbsent } = archive;
    archive.putIfAbsent = (key, body) => {
      const place = placeOfBatchKey(key);
      const head = place && decodeHeader(body, place.batch, key).checkpoint.resourceVersion;
      return putIfAbsent.call(archive, key.replace('.ndjson', `-${head}.ndjson`), body);
    };
  };
  expect(await firstFailure(sabotage, /a duplicate/)).toBeDefined();
});

test('it catches an archived DELETED', async () => {
  const sabotage = ({ cluster: { source } }) => {
    const { watch } = source;
    source.watch = async function* (after) {
      for await (const change of watch.call(source, after)) {
        yield change.type === 'DELETED' ? { ...change, type: 'MODIFIED' } : change;
      }
    };
  };
  expect(await firstFailure(sabotage, /a duplicate/)).toBeDefined();
});

function skipVersions({ cluster: { source } }) {
  const { list, watch } = source;
  source.watch = (after) => watch.call(source, String(Number(after) + 1));
  source.list = (request) => list.call(source, { ...request, newerThan: String(Number(request.newerThan ?? 0) + 1) });
}

test('it catches a version that is skipped in silence', async () => {
  expect(await firstFailure(skipVersions, /an unrecorded loss/)).toBeDefined();
});

test('it catches a silent watch that is taken for an idle one once the Events have expired', async () => {
  // A run that lists something new fails, and no outage counts as longer than the TTL.
  const sabotage = (sim) => {
    const { source } = sim.cluster;
    const { list } = source;
    sim.tamper = (request) => ({ ...request, eventTtl: Number.MAX_SAFE_INTEGER });
    source.list = async function* (request) {
      for await (const page of list.call(source, request)) {
        if (sim.watches.state !== 'sound' && page.events?.length > 0) throw new Error('connection reset');
        yield page;
      }
    };
    Object.assign(sim, { mode: 'list', compacts: true, isHealthy: false, chances: { 'spell of bad watches': 0.05 } });
  };
  expect(await firstFailure(sabotage, /an unrecorded loss: .*"cause":"expired"/)).toBeDefined();
});

test('it catches a replay that drops the overwritten versions', async () => {
  const sabotage = (sim) => {
    const { source } = sim.cluster;
    const { watch } = source;
    sim.mode = 'list';
    source.watch = async function* (after) {
      const live = new Set(source.events.values());
      for await (const change of watch.call(source, after)) {
        if (change.type !== 'ADDED' || live.has(change.event)) yield change;
      }
    };
  };
  expect(await firstFailure(sabotage, /an unrecorded loss: .*"cause":"rewritten"/)).toBeDefined();
});

test('it catches a run that has no replay and does not say so', async () => {
  const sabotage = ({ oracle }) => {
    const { onBatch } = oracle;
    oracle.onBatch = (run, header) =>
      onBatch.call(oracle, run, { ...header, checkpoint: { ...header.checkpoint, unreplayed: undefined } });
  };
  expect(await firstFailure(sabotage, /an unrecorded loss: .*'s list/)).toBeDefined();
});

test('it catches a resumed list without its upper bound', async () => {
  const { addPage } = Draft.prototype;
  const unbounded = vi.spyOn(Draft.prototype, 'addPage').mockImplementation(function (page) {
    return addPage.call(this, page);
  });
  onTestFinished(() => unbounded.mockRestore());
  expect(await firstFailure(undefined, /a duplicate/)).toBeDefined();
});

test('it catches a gap that never reaches the alarm', async () => {
  const sabotage = ({ checkpoints }) => {
    const { write } = checkpoints;
    checkpoints.write = (name, checkpoint, expected) =>
      write.call(checkpoints, name, { ...checkpoint, unreportedGaps: undefined }, expected);
  };
  expect(await firstFailure(sabotage, /never reached the alarm/)).toBeDefined();
});

test('it catches a clock that is not checked', async () => {
  const sabotage = (sim) => {
    sim.tamper = (request) => ({ ...request, maxClockSkew: undefined });
  };
  expect(await firstFailure(sabotage, /the log is in the future/)).toBeDefined();
});

test('it catches a bug that only makes a run fail', async () => {
  const sabotage = ({ cluster: { source }, dice }) => {
    const { head } = source;
    source.head = () => (dice.chance(0.01) ? source.missing.head() : head.call(source));
  };
  expect(await firstFailure(sabotage, /an unexpected error: TypeError/)).toBeDefined();
});

describe('where a log begins twice', () => {
  /** The very first put is slow, and the checkpoint is deleted meanwhile. */
  function beginTwice(sim) {
    const { archive, checkpoints, scheduler } = sim;
    const { putIfAbsent } = archive;
    sim.chances = {};
    scheduler.now = Date.parse('2026-03-04T23:59:30Z');
    archive.putIfAbsent = async (key, body) => {
      archive.putIfAbsent = putIfAbsent;
      checkpoints.items.clear();
      await scheduler.sleep(5 * 60_000);
      return putIfAbsent.call(archive, key, body);
    };
  }

  test('verify must say so, and all else must hold', async () => {
    const tally = newTally();
    await playSeeds(10, { tally, sabotage: beginTwice });
    expect(tally.limits['log begun twice']).toBe(10);
  });

  test('a loss is still caught', async () => {
    const sabotage = (sim) => {
      beginTwice(sim);
      skipVersions(sim);
    };
    expect(await firstFailure(sabotage, /an unrecorded loss/)).toBeDefined();
  });
});

import { describe, expect, test } from 'vitest';
import { DAY, dayOf, formatTime, HOUR } from '../../../lambda/time.js';
import { daysInRange, listChosen } from '../../../query/plan/days.js';
import { importEvents } from '../../support/answers.js';
import { folderWorld } from '../../support/archives.js';
import { anEvent } from '../../support/events.js';
import { all, openInTest, readerOf } from '../../support/reader.js';

const NOON = Date.parse('2026-03-04T12:00:00Z');
const noon = (day) => NOON + day * DAY;
const seen = (name, first, last = first, count = 1) =>
  anEvent(name, { firstTimestamp: formatTime(first), lastTimestamp: formatTime(last), count });
const around = (day) => ({ since: new Date(noon(day) - HOUR), until: new Date(noon(day) + HOUR) });

function collector() {
  const { folder, world } = folderWorld();
  const happen = (day) => world.source.create(`day${day}`, seen(`day${day}`, noon(day)));
  const run = (day) => {
    world.now = noon(day);
    return world.run({ eventTtl: 30 * DAY });
  };
  return {
    world,
    happen,
    run,
    /** On each of these days an Event happens, and a run whose clock is `fast` by some days collects it. */
    async live(days, fast = 0) {
      for (const day of days) {
        happen(day);
        await run(day + fast);
      }
    },
    async namesAround(day) {
      const reader = await openInTest({ archive: folder, ...around(day) });
      expect(await all(reader.savedQuery('workload-timeline'))).not.toEqual([]);
      return (await all(reader.events())).map(({ event_name }) => event_name);
    },
    async fetchedAround(day) {
      const chosen = await daysInRange(world.archive, 'prod', { since: noon(day) - HOUR, until: noon(day) + HOUR });
      const listed = await listChosen(world.archive, chosen);
      return listed.flatMap((it) =>
        it.objects.length > 0 ? (Date.parse(it.day) - Date.parse(dayOf(NOON))) / DAY : [],
      );
    },
  };
}

describe('an Event under a later day is found', () => {
  test('and with a steady collector, no such day is fetched', async () => {
    const { live, namesAround, fetchedAround } = collector();
    await live([0, 1, 2, 3, 4, 5]);
    expect([await namesAround(2), await fetchedAround(2)]).toEqual([['day2'], [1, 2, 3]]);
  });

  test('after an outage', async () => {
    const { live, happen, namesAround, fetchedAround } = collector();
    await live([0]);
    happen(1);
    await live([6, 7, 8]);
    expect([await namesAround(1), await fetchedAround(1)]).toEqual([['day1'], [0, 6]]);
  });

  test('in the first sync', async () => {
    const { live, happen, namesAround, fetchedAround } = collector();
    happen(0);
    await live([5, 6]);
    expect([await namesAround(0), await fetchedAround(0)]).toEqual([['day0'], [5]]);
  });

  test('in a resync', async () => {
    const { world, live, happen, namesAround, fetchedAround } = collector();
    await live([0, 1, 2, 3]);
    world.source.uid = 'rebuilt';
    happen(0.01);
    await live([4, 5]);
    expect([await namesAround(0), await fetchedAround(0)]).toEqual([
      ['day0', 'day0.01'],
      [0, 1, 4],
    ]);
  });

  test('after one run with a fast clock', async () => {
    const { live, namesAround } = collector();
    await live([0]);
    await live([1], 9);
    await live([2, 3]);
    expect(await namesAround(2)).toEqual(['day2']);
  });

  test('with a clock that is always fast', async () => {
    const { live, namesAround, fetchedAround } = collector();
    await live([0, 1, 2, 3, 4, 5], 3);
    expect([await namesAround(2), await fetchedAround(2)]).toEqual([['day2'], [3, 4, 5, 6]]);
  });

  test('in an import that ends weeks later', async () => {
    const { world, live, namesAround } = collector();
    await live([0, 1, 2, 3]);
    await importEvents(world.archive, 'prod', [seen('long', noon(-1), noon(20), 4000), seen('later', noon(20))]);
    expect(await namesAround(0)).toEqual(['day0', 'long']);
  });
});

test('an Event that was going on is in each table once: as it stood in the range, else as it next stood', async () => {
  const versions = (name, ...hours) =>
    hours.map((it, index) => seen(name, NOON - 9 * HOUR, NOON + it * HOUR, 10 * index + 2));
  const events = [...versions('over', -5), ...versions('within', -5, 0, 5), ...versions('across', -5, 5, 6)];
  const reader = await readerOf([...events, seen('not-begun', NOON + 2 * HOUR, NOON + 3 * HOUR)], around(0));
  for (const table of ['events_raw', 'events', 'occurrences']) {
    expect(await all(reader.query(`SELECT event_name, count FROM ${table} ORDER BY 1`))).toEqual([
      { event_name: 'across', count: 12 },
      { event_name: 'within', count: 12 },
    ]);
  }
});

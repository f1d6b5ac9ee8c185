import { expect, onTestFinished, test } from 'vitest';
import { HISTORY, QueryError } from '../../query/engine.js';
import { at } from '../support/story.js';

/** `open` gives an engine on this part of an archive that holds the story. */
export function engineContract(open) {
  async function engineOn(scope = {}) {
    const engine = await open({
      clusters: ['prod'],
      range: {},
      gaps: [],
      signal: new AbortController().signal,
      ...scope,
    });
    onTestFinished(() => engine.close());
    const rows = async (sql) => {
      const found = [];
      for await (const block of (await engine.ask(sql)).blocks) found.push(...block);
      return found;
    };
    return { engine, rows };
  }

  test('the tables hold only the clusters and the range of the scope', async () => {
    const { rows } = await engineOn({ range: { since: Date.parse(at(0)), until: Date.parse(at(2)) } });
    for (const table of ['events_raw', 'events', 'occurrences']) {
      expect(await rows(`SELECT cluster, last_seen, count FROM ${table} ORDER BY last_seen`)).toEqual([
        { cluster: 'prod', last_seen: at(1), count: 5 },
        { cluster: 'prod', last_seen: at(2), count: 1 },
      ]);
    }
  });

  test('once it has looked back, its history holds the days before the range, and its tables still do not', async () => {
    const { engine, rows } = await engineOn({ range: { since: Date.parse(at(10 * 24 * 60)) } });
    await Promise.all([engine.lookBack(), engine.lookBack()]);
    expect(await rows(`SELECT count(*) AS n FROM ${HISTORY}`)).toEqual([{ n: 6 }]);
    expect(await rows('SELECT count(*) AS n FROM events')).toEqual([{ n: 0 }]);
  });

  test('an answer with no rows has its columns', async () => {
    const { engine } = await engineOn();
    expect((await engine.ask('SELECT reason, batch FROM gaps')).columns).toEqual(['reason', 'batch']);
  });

  test('a wrong statement is a QueryError, and those beside it are answered', async () => {
    const { rows } = await engineOn();
    const [wrong, right] = await Promise.allSettled([
      rows('SELECT resaon FROM events'),
      rows('SELECT count(*) AS n FROM events'),
    ]);
    expect(wrong.reason).toBeInstanceOf(QueryError);
    expect(right.value).toEqual([{ n: 6 }]);
  });

  test('an opening that is given up fails with its reason', async () => {
    const reason = new Error('enough');
    await expect(engineOn({ signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
  });
}

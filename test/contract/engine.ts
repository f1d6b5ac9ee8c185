import { expect, onTestFinished, test } from 'vitest';
import { usersStatement } from '../../query/answers/statements.js';
import { QueryError } from '../../query/engines/engine.js';
import { HISTORY } from '../../query/engines/tables.js';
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
    const rows = async (sql, needs = {}) => {
      const found = [];
      for await (const block of (await engine.ask({ ...usersStatement(sql), ...needs })).blocks) found.push(...block);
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

  test('its history holds the days before the range, and its tables still do not', async () => {
    const { rows } = await engineOn({ range: { since: Date.parse(at(10 * 24 * 60)) } });
    expect(await rows(`SELECT count(*) AS n FROM ${HISTORY}`, { history: true })).toEqual([{ n: 6 }]);
    expect(await rows('SELECT count(*) AS n FROM events')).toEqual([{ n: 0 }]);
  });

  test('an Event is counted from its version of the day before, which is outside the range', async () => {
    const { rows } = await engineOn({ range: { since: Date.parse(at(0)) } });
    expect(
      await rows("SELECT occurrences, counted_from FROM occurrences WHERE event_name = 'crash' ORDER BY 2"),
    ).toEqual([
      { occurrences: 2, counted_from: at(-10) },
      { occurrences: 4, counted_from: at(1) },
    ]);
  });

  test('raw is there in every row of events_raw, or at least in those that are asked for', async () => {
    const { rows } = await engineOn();
    const sql = "SELECT json_extract_scalar(raw, '$.reason') AS reason FROM events_raw WHERE reason = 'Scheduled'";
    expect(await rows('SELECT count(raw) AS n FROM events_raw')).toEqual([{ n: 6 }]);
    const rawOf = { matches: "events WHERE reason = 'Scheduled'", by: 'uid' };
    expect(await rows(sql, { rawOf })).toEqual([{ reason: 'Scheduled' }]);
  });

  test('gaps holds those of the scope', async () => {
    const gap = { format: 1, batch: 4, reason: 'events-expired', gap_start: at(-7), gap_end: at(72), cluster: 'prod' };
    const { rows } = await engineOn({ gaps: [gap] });
    expect(await rows('SELECT * FROM gaps')).toEqual([gap]);
  });

  test('values come as JSON has them', async () => {
    const { rows } = await engineOn();
    const sql = `SELECT 1 AS small, 9007199254740993 AS large, 1.5 AS exact, CAST(0.25 AS double) AS rough, true AS yes,
      '' AS empty, CAST(NULL AS varchar) AS absent, 'a"''\n,b' AS text, DATE '2026-03-04' AS date,
      TIMESTAMP '2026-03-04 05:06:07' AS instant, 2 AS twice, 3 AS twice`;
    expect(await rows(sql)).toEqual([
      {
        ...{ small: 1, large: '9007199254740993', exact: 1.5, rough: 0.25, yes: true, empty: '', absent: null },
        ...{ text: `a"'\n,b`, date: '2026-03-04', instant: '2026-03-04T05:06:07.000Z', twice: 2, 'twice:1': 3 },
      },
    ]);
  });

  test('a statement keeps its own WITH, its comments and its order', async () => {
    const { rows } = await engineOn();
    const sql = `-- with a comment\n/* and another */ with counts AS (SELECT DISTINCT count FROM events)
      SELECT count FROM counts ORDER BY 1 DESC;`;
    expect((await rows(sql)).map(({ count }) => count)).toEqual([9, 5, 3, 1]);
  });

  test('a long answer comes whole', async () => {
    const { rows } = await engineOn();
    const digits = `(VALUES ${[...Array(14).keys()].map((it) => `(${it})`).join(', ')})`;
    const sql = `SELECT a * 196 + b * 14 + c AS n FROM ${digits} AS x (a), ${digits} AS y (b), ${digits} AS z (c) ORDER BY 1`;
    expect((await rows(sql)).map(({ n }) => n)).toEqual([...Array(14 ** 3).keys()]);
  });

  test('an answer with no rows has its columns', async () => {
    const { engine } = await engineOn();
    expect((await engine.ask({ sql: 'SELECT reason, batch FROM gaps' })).columns).toEqual(['reason', 'batch']);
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

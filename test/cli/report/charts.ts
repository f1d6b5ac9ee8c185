import { expect, test } from 'vitest';
import { LONG_NAME } from './archives.js';
import { bars, lanes, pointAt, sum, WHOLE } from './page.js';

export function chartsSuite({ open, openOdd }) {
  test('a count that built up over five hours is drawn over those hours', async () => {
    const { page } = await open({ hash: '#namespace=db' });
    for (const chart of ['#timeline', '#lanes']) {
      const drawn = await bars(page, chart);
      expect(drawn.map(({ warnings }) => warnings)).toEqual(Array(30).fill(1));
      expect([drawn[0].time, drawn.at(-1).time]).toEqual(['06:30:00', '11:20:00']);
      expect(drawn[0].x).toBeCloseTo((await pointAt(page, 0.5 / 6)).x, 0);
    }
  });

  test.each([
    ['', WHOLE],
    ['#from=2026-03-04T10:07:30Z&to=2026-03-04T10:31:10Z', '6 Events, 62 occurrences, of which 62 warnings'],
  ])('the totals, the bars, the lanes, the ranks and the rows agree at "%s"', async (hash, totals) => {
    const { page, text, rows } = await open({ hash });
    expect(await text('#totals')).toBe(totals);
    const [, occurrences, warnings] = totals.match(/\d+/g).map(Number);
    for (const chart of ['#timeline', '#lanes']) {
      const drawn = await bars(page, chart);
      expect([sum(drawn.map((it) => it.occurrences)), sum(drawn.map((it) => it.warnings))]).toEqual([
        occurrences,
        warnings,
      ]);
    }
    expect(sum(Object.values(await lanes(page)).map(Number))).toBe(occurrences);
    expect(sum((await rows('#top')).map((row) => Number(row[0])))).toBe(warnings);
    expect(sum((await rows('#events')).map((row) => Number.parseInt(row[4], 10)))).toBe(occurrences);
  });

  test('an Event that goes on past the time shown has its whole count, and one last time in both tables', async () => {
    const { text, rows } = await open({ hash: '#workload=prod/batch/nightly&to=2026-03-04T08:59:59Z' });
    const [[event], [top]] = [await rows('#events'), await rows('#top')];
    expect([event[4], event[0], top[3]]).toEqual(['20 of 1,320', '2026-03-04 11:59:00', '2026-03-04 11:59:00']);
    expect(await text('#outside')).toContain('about 1,300 more');
  });

  test('a gap is drawn only for its own cluster', async () => {
    const { page, text, texts } = await open();
    expect(await text('#warnings')).toMatch(/dev: Events may be missing in a gap: .* to 2026-03-04 10:30:00$/m);
    const withGap = () => texts('#charts .track:has(.gap) .label > :first-child');
    expect(await withGap()).toEqual(['Gap in dev', 'dev: shop/web']);
    expect(await page.locator('.bars .gap').count()).toBe(0);
    await page.selectOption('[name=cluster]', 'prod');
    expect(await page.locator('.gap').count()).toBe(0);
    await page.selectOption('[name=cluster]', 'dev');
    const { x, width } = await page.locator('.bars .gap').boundingBox();
    expect(x).toBeCloseTo((await pointAt(page, 170 / 360)).x, 0);
    expect(x + width).toBeCloseTo((await pointAt(page, 270 / 360)).x, 0);
  });

  test('lanes by node keep the Events that have none, and a long name is there whole', async () => {
    const { page, rows } = await open();
    const name = page.locator('#lanes').getByText(`prod: batch/${LONG_NAME}`, { exact: true });
    const [label, plot] = [await name.boundingBox(), await page.locator('.lane .plot').first().boundingBox()];
    expect(label.x + label.width).toBeLessThan(plot.x);
    expect(await name.evaluate((it) => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight)).toBe(
      true,
    );

    const heights = await page.$$eval('.lane .plot', (all) => all.map((it) => it.offsetHeight));
    expect(new Set(heights).size).toBe(1);

    await page.selectOption('[name=lanes]', 'node');
    expect(await lanes(page)).toEqual({
      'prod: node-a': '120',
      'prod: node-d': '30',
      'dev: node-a': '5',
      'prod: node-b': '4',
      'prod: node-c': '3',
      'prod: (no node)': '3',
    });
    await page.getByRole('button', { name: 'prod: (no node)' }).click();
    expect((await rows('#events')).map((row) => row[2])).toEqual([
      'ScalingReplicaSet',
      'ScalingReplicaSet',
      'FailedScheduling',
    ]);
  });

  test('lanes beyond the busiest share one, and times such as 1970 do not spoil the axis', async () => {
    const { page, text } = await openOdd({ hash: '#lanes=node' });
    expect(Object.entries(await lanes(page)).slice(20)).toEqual([
      ['(no node)', '1'],
      ['lost', '1'],
      ['6 other nodes', '60'],
    ]);
    expect(await text('#step')).toBe('in bars of 1s, less 2 occurrences far off in time');
  });

  test.each(['', '#type=Warning', '#type=Warning&lanes=node'])('a lost node has a lane at "%s"', async (hash) => {
    const { page } = await openOdd({ hash });
    expect(await page.locator('.lane:has(button:text-is("lost")) .change.node').count()).toBe(1);
  });
}

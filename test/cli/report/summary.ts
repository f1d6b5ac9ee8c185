import { expect, test } from 'vitest';
import { isOnScreen, named, pointAt } from './page.js';

const marks = (page) => page.$$eval('.mark', (all) => all.map(({ title }) => title.slice(11)));

export function summarySuite({ open, openShop, openOdd }) {
  test('it opens with what is new and what changed just before, and the chronic comes last', async () => {
    const { page, text, texts } = await open();
    expect(await text('main > :first-child #verdict')).toMatch(/^Still going on: 2 incidents. 163 occurrences/);
    const entries = await texts('#findings > li');
    expect(entries.find((it) => it.includes('shop/web BackOff'))).toMatch(
      /new · 20 times · 2026-03-04 10:02:00 to 10:21:00 · OOMKilled, exit code 137 · team checkout/,
    );
    expect(entries.join().match(/Just before: 2026-03-04 10:00:00 Deployment web, ScalingReplicaSet/g)).toHaveLength(1);
    expect(entries.at(-1)).toMatch(/^ongoing.*prod: batch\/nightly FailedMount usual · 40 times, usually 40/s);
    expect([await page.isVisible('#more-findings'), await text('#summary-warnings')]).toEqual([false, '']);
  });

  test('a finding leads to just its Events, whatever was filtered before', async () => {
    const { page, text } = await open({ hash: '#namespace=db&from=2026-03-04T11:00:00Z' });
    await named(page, '#findings', 'prod: shop/web BackOff').click();
    expect(await text('#totals')).toBe('1 Event, 20 occurrences, of which 20 warnings');
    expect([await text(':focus'), await isOnScreen(page, '.event')]).toEqual(['Events prod: shop/web · BackOff', true]);
  });

  test('a change leads to its Events, or to its mark where the report has only warnings', async () => {
    const follow = (page) =>
      page.locator('.before button', { hasText: 'Deployment web' }).first().click({ timeout: 5000 });
    const whole = await open({ hash: '#type=Warning&search=postgres' });
    await follow(whole.page);
    expect((await whole.rows('#events')).map((row) => row.at(-1))).toEqual(['Scaled up web in shop']);
    expect(await isOnScreen(whole.page, '.event')).toBe(true);

    const { page, text } = await openShop({ hash: '#search=api' });
    await follow(page);
    expect(await text('#changes')).toContain('Scaled up web in shop');
    expect(await isOnScreen(page, '#changes')).toBe(true);
  });

  test('with no start it says why nothing is called new', async () => {
    const { text, texts } = await openOdd();
    expect(new Set(await texts('#findings .status'))).toEqual(new Set(['unknown']));
    expect(await text('#summary-warnings')).toContain('no start');
  });

  test('rollouts and node trouble are marked at their times, open to their Events, and follow the filters', async () => {
    const { page, text } = await open();
    expect(await marks(page)).toEqual([
      '07:00:00 ScalingReplicaSet Deployment prod: payroll/web',
      '10:00:00 ScalingReplicaSet Deployment prod: shop/web',
      '07:55:00 NodeNotReady Node prod: node-b',
      '09:30:00 NodeNotReady Node prod: node-c',
    ]);
    const mark = page.locator('.mark').nth(1);
    const { x, width } = await mark.boundingBox();
    expect(x + width / 2).toBeCloseTo((await pointAt(page, 4 / 6)).x, 0);
    await mark.click();
    expect(await text('#changes')).toContain('ScalingReplicaSet: Scaled up web in shop');

    await page.selectOption('[name=type]', 'Warning');
    await named(page, '#lanes', 'prod: shop/web').click();
    expect(await marks(page)).toEqual(['10:00:00 ScalingReplicaSet Deployment prod: shop/web']);
    await page.click('#reset');
    await page.selectOption('[name=cluster]', 'dev');
    expect(await marks(page)).toEqual([]);
  });

  test("a report of one namespace's warnings has its marks, and its file holds nothing of the others", async () => {
    const { page } = await openShop();
    expect(await marks(page)).toEqual([
      '10:00:00 ScalingReplicaSet Deployment shop/web',
      '07:55:00 NodeNotReady Node node-b',
    ]);
    const others = ['payroll', 'node-c', 'nightly', 'postgres'];
    expect(others.filter((name) => open.html.includes(name))).toEqual(others);
    expect(others.filter((name) => openShop.html.includes(name))).toEqual([]);
  });
}

import { expect, test } from 'vitest';
import { PANIC } from './archives.js';
import { isOnScreen, lanes, named, soon, WHOLE } from './page.js';

export function tablesSuite({ open, openOdd }) {
  test('workloads are ranked by their total, over all their reasons', async () => {
    const { page, rows, text } = await open();
    const top = await rows('#top');
    expect(top.slice(0, 3).map((row) => row.slice(0, 2))).toEqual([
      ['80', 'prod: shop/web'],
      ['40', 'prod: batch/nightly'],
      ['30', 'prod: db/postgres'],
    ]);
    expect(top[0][2].match(/\w+ 20/g).sort()).toEqual(['BackOff 20', 'Failed 20', 'FailedKillPod 20', 'Unhealthy 20']);
    expect(top[0][4].split(':')[0]).toBe(top[0][2].split(' ')[0]);
    await named(page, '#top tbody tr:first-child', 'Unhealthy').click();
    expect(await text('#totals')).toBe('1 Event, 20 occurrences, of which 20 warnings');
  });

  test('a click on a workload selects it, and no other of a like name, namespace or cluster', async () => {
    const { page, text } = await open();
    for (const within of ['#top', '#lanes']) {
      await named(page, within, 'prod: shop/web').click();
      expect(await lanes(page)).toEqual({ 'prod: shop/web': '81' });
      await named(page, '#picked', 'Workload prod: shop/web ×').click();
      expect(await text('#totals')).toBe(WHOLE);
    }
  });

  test('search finds names as the page prints them', async () => {
    const { page } = await open();
    for (const [search, expected] of Object.entries({
      'shop/web': { 'prod: shop/web': '81', 'dev: shop/web': '5', 'prod: shop/web-api': '3', 'prod: node-b': '0' },
      'dev: shop/web': { 'dev: shop/web': '5' },
      'Pod prod: db/postgres-0': { 'prod: db/postgres': '30' },
      'deployment/WEB payroll': { 'prod: payroll/web': '1' },
      'team=checkout OOMKilled panic': { 'prod: shop/web': '20' },
    })) {
      await page.fill('[name=search]', search);
      await soon(() => lanes(page)).toEqual(expected);
    }
  });

  test('search finds a message however it was copied and quoted', async () => {
    const { page, rows } = await open();
    for (const [search, reasons] of [
      ['"Failed to pull image "web:2": it is not found"', ['Failed']],
      ['"container app panic: out of memory at main.go:42"', ['BackOff']],
      ['“pull image \\"web:2\\": it is”', ['Failed']],
      ['"container app\\npanic: out of…"', ['BackOff']],
      ['"is not found', ['Failed']],
      ['“found not', [undefined]],
    ]) {
      await page.fill('[name=search]', search as string);
      await soon(async () => (await rows('#events')).map((row) => row[2])).toEqual(reasons);
    }
  });

  test('the first key skips to the table, and the buttons below it lead to the top of the next page', async () => {
    const { page, text } = await openOdd();
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    expect([await text(':focus'), await isOnScreen(page, '.event')]).toEqual(['Events', true]);
    await page.click('#events + nav .next', { timeout: 5000 });
    expect([await text('#events + nav span'), await isOnScreen(page, '.event')]).toEqual(['101–200 of 256', true]);
  });

  test('a row opens to the whole Event, with the line breaks of its message', async () => {
    const { page, texts } = await open({ hash: '#cluster=prod&reason=BackOff' });
    await page.click('#events .message');
    const [names, values] = [await texts('.details dt'), await texts('.details dd')];
    expect(Object.fromEntries(names.map((name, index) => [name, values[index].trimEnd()]))).toEqual({
      Object: 'Pod prod: shop/web-7d9c6b5f4-x2k8q',
      Workload: 'prod: shop/web',
      'First seen': '2026-03-04 10:02:00',
      'Last seen': '2026-03-04 10:21:00',
      Count: '20',
      Node: 'prod: node-a',
      Container: 'app',
      Source: 'kubelet, node-a',
      Owner: 'Deployment web',
      Labels: 'team=checkout, tier=front',
      'Last exit': 'OOMKilled, exit code 137',
      Message: PANIC.replace('\t', '    '),
    });
    await page.click('.toggle');
    expect(await texts('.details')).toEqual([]);
  });

  test('the table holds one page, and keeps it and its open row on a resize', async () => {
    const { page, rows, text } = await openOdd();
    expect([(await rows('#events')).length, await text('#page')]).toEqual([100, '1–100 of 256']);
    await page.click('.next');
    await page.locator('.toggle').first().click();
    const [before, step] = [await rows('#events'), await text('#step')];
    await page.setViewportSize({ width: 390, height: 844 });
    await soon(() => text('#step')).not.toBe(step);
    expect([await text('#page'), await rows('#events')]).toEqual(['101–200 of 256', before]);
    await page.fill('[name=search]', 'pending');
    await soon(() => text('#page')).toBe('1–1 of 1');
  });
}

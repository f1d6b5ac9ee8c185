import { expect, test } from 'vitest';
import { pointAt, soon, times, WHOLE } from './page.js';

export function devicesSuite({ open }) {
  test('at 390 px the plots fill the width, and nothing is off the screen', async () => {
    const { page } = await open({ device: 'phone' });
    await page.locator('#events .message', { hasText: 'panic' }).tap();
    const boxes = (selector) => page.$$eval(selector, (all) => all.map((it) => it.getBoundingClientRect().toJSON()));
    for (const selector of ['.plot', '.message', '.details dl']) {
      const widths = (await boxes(selector)).map(({ width }) => width);
      expect([widths.length > 0, Math.min(...widths) > 320], selector).toEqual([true, true]);
    }
    expect((await boxes('body *')).filter(({ left, right }) => left < 0 || right > 390)).toEqual([]);
  });

  test('at 320 px a time shows its seconds', async () => {
    const { page } = await open({ device: 'phone' });
    await page.setViewportSize({ width: 320, height: 640 });
    expect(await page.$$eval('html, input', (all) => all.filter((it) => it.scrollWidth > it.clientWidth))).toEqual([]);
  });

  test('a finger reads a bar with a tap, zooms with a drag, and scrolls past a chart', async () => {
    const { page, text } = await open({ device: 'phone' });
    const session = await page.context().newCDPSession(page);
    async function swipe(from, to) {
      const middle = { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 };
      await session.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: [from] });
      for (const point of [middle, to])
        await session.send('Input.dispatchTouchEvent', { type: 'touchMove', touchPoints: [point] });
      await session.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
    }
    const { x, y } = await pointAt(page, 25.5 / 36);
    await page.touchscreen.tap(x, y);
    await soon(() => text('#readout')).toMatch(/10:10:00 to 2026-03-04 10:19:59: 42 warnings/);
    expect(await text('#totals')).toBe(WHOLE);

    await swipe(await pointAt(page, 0.51), await pointAt(page, 0.82));
    await soon(() => times(page)).toEqual(['09:00:00', '10:59:59']);

    const start = await pointAt(page, 0.5);
    const scrolled = await page.evaluate(() => scrollY);
    await swipe(start, { x: start.x + 20, y: start.y - 150 });
    await soon(() => page.evaluate(() => scrollY)).toBeGreaterThan(scrolled);
    expect(await times(page)).toEqual(['09:00:00', '10:59:59']);
  });

  test('the keyboard alone zooms, picks a workload, and opens a mark and a row', async () => {
    const { page, text } = await open();
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const tabTo = async (selector) => {
      for (let tabs = 0; tabs < 60 && !(await page.$(`${selector}:focus`)); tabs++) await press('Tab');
    };
    await tabTo('#timeline');
    expect(await text('#readout')).toContain('arrow keys');
    await press('ArrowRight', 'ArrowRight', 'Shift+ArrowRight', 'Enter');
    expect(await times(page)).toEqual(['06:05:00', '06:14:59']);
    await press('Backspace', 'Tab', 'Enter');
    expect([await text('#totals'), await text('#changes')]).toEqual([WHOLE, expect.stringContaining('payroll')]);
    await tabTo('#lanes button');
    await press('Enter');
    expect(await text(':focus')).toBe('Workload prod: shop/web');
    await tabTo('.toggle');
    await press('Space');
    expect(await text('.details')).toContain('Scaled up web in shop');
  });

  test('it follows the dark scheme, also while it is open', async () => {
    const { page } = await open({ colorScheme: 'dark' });
    const colours = async () => [
      await page.$eval('body', (it) => getComputedStyle(it).backgroundColor),
      await page.$eval('.bar', (it) => /rgb\(.*?\)/.exec(getComputedStyle(it).backgroundImage)[0]),
    ];
    expect(await colours()).toEqual(['rgb(16, 20, 25)', 'rgb(245, 154, 78)']);
    await page.emulateMedia({ colorScheme: 'light' });
    expect(await colours()).toEqual(['rgb(245, 246, 248)', 'rgb(184, 72, 10)']);
  });
}

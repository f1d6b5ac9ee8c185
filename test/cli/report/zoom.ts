import { expect, test } from 'vitest';
import { drag, named, pointAt, soon, times, typeTime, WHOLE } from './page.js';

export function zoomSuite({ open }) {
  test('a drag on either chart zooms in, and Zoom out steps back, also after a reload', async () => {
    const { page, text } = await open();
    await drag(page, 0.505, 0.83);
    expect(await times(page)).toEqual(['09:00:00', '10:59:59']);
    await drag(page, 0.747, 0.503, '.lane .plot');
    expect(await times(page)).toEqual(['10:00:00', '10:29:59']);
    const { x, y } = await pointAt(page, 2.1 / 30);
    await page.mouse.move(x, y);
    expect(await text('#readout')).toBe('2026-03-04 10:02:00 to 2026-03-04 10:02:14: 4 warnings, 0 normal');
    await page.mouse.click(x, y);
    expect(await text('#totals')).toBe('4 Events, 4 occurrences, of which 4 warnings');

    await page.reload();
    for (const expected of ['10:00:00,10:29:59', '09:00:00,10:59:59', '06:00:00,11:59:59']) {
      await page.click('#zoom-out');
      expect(String(await times(page))).toBe(expected);
    }
    expect([await text('#totals'), await page.isDisabled('#zoom-out')]).toEqual([WHOLE, true]);
  });

  test('the time inputs start filled, take 24 hours, and say when they are wrong', async () => {
    const { page, text } = await open();
    expect(await page.inputValue('[name=from]')).toBe('2026-03-04 06:00:00');
    for (const [name, typed, fault] of [
      ['from', '2026-02-30 10:00', 'is not a time'],
      ['from', '10:00 PM', 'Write it in 24 hours, like 2026-03-04 06:00:00'],
      ['from', '23:00', 'From must not be later than To'],
      ['from', '2026-03-03', 'holds nothing before 2026-03-04 06:00:00'],
      ['to', '13:00', 'holds nothing after 2026-03-04 11:59:59'],
    ]) {
      await typeTime(page, name, typed);
      expect(await text('#time-fault')).toContain(fault);
      expect([await page.getAttribute('[aria-invalid=true]', 'name'), await text('#totals')]).toEqual([name, WHOLE]);
      await typeTime(page, name, '');
    }
    await typeTime(page, 'from', '2026-03-04T09:00:00+01:00');
    await typeTime(page, 'to', '8:01');
    expect([await times(page), await text('#time-fault')]).toEqual([['08:00:00', '08:01:59'], '']);
  });

  test('an address takes a zone with a bare plus, and its last minute is included', async () => {
    const { page, text } = await open({ hash: '#from=2026-03-04T11:00:00+01:00&to=2026-03-04+10:22' });
    expect([await times(page), await text('#address-fault')]).toEqual([['10:00:00', '10:22:59'], '']);
  });

  test('the click that ends the typing of a time counts, and so does the time', async () => {
    const { page, text } = await open();
    const typeAndClick = async (time, target) => {
      await page.fill('[name=from]', time);
      await target.click({ delay: 30 });
      await soon(() => page.url()).toContain(time);
    };
    await typeAndClick('06:50', named(page, '#lanes', 'prod: shop/web'));
    expect(await text('#picked')).toBe('Workload prod: shop/web');
    await typeAndClick('09:00', page.locator('.mark'));
    await soon(() => text('#step')).toBe('in bars of 2m');
    expect(await text('#changes')).toContain('Scaled up web in shop');
    await page.fill('[name=from]', 'noon');
    await page.locator('.toggle').first().click({ delay: 30 });
    await soon(() => text('#time-fault')).toContain('is not a time');
    expect(await page.locator('.details').count()).toBe(1);
  });

  test('a slash goes to Search, but not from a time input', async () => {
    const { page } = await open();
    await page.fill('[name=from]', '');
    await page.keyboard.type('03/04');
    expect([await page.inputValue('[name=from]'), await page.inputValue('[name=search]')]).toEqual(['03/04', '']);
    await page.focus('#reset');
    await page.keyboard.type('/db/p');
    await soon(() => page.inputValue('[name=search]')).toBe('db/p');
  });
}

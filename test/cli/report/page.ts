// Reading and working a report as its reader does.
import { expect } from 'vitest';

export const soon = (read) => expect.poll(read, { timeout: 20_000 });

export const WHOLE = '14 Events, 165 occurrences, of which 161 warnings';

export const named = (page, within, name) => page.locator(within).getByRole('button', { name, exact: true });

export const times = (page) =>
  Promise.all(['from', 'to'].map(async (name) => (await page.inputValue(`[name=${name}]`)).replace('2026-03-04 ', '')));

export async function typeTime(page, name, text) {
  await page.fill(`[name=${name}]`, text);
  await page.keyboard.press('Enter');
}

/** The bars that have a size on the screen, with what their tooltips say. */
export const bars = (page, within) =>
  page.locator(`${within} .bar`).evaluateAll((all) =>
    all.flatMap((bar) => {
      const [, time, ...counts] = / (\S+): ([\d,]+) warnings?, ([\d,]+) normal/.exec(bar.title);
      const [warnings, normal] = counts.map((count) => Number(count.replaceAll(',', '')));
      const { x, width, height } = bar.getBoundingClientRect();
      return width > 0 && height > 0 ? { time, warnings, occurrences: warnings + normal, x, height } : [];
    }),
  );

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** Each lane's count, by its name. */
export const lanes = async (page) =>
  Object.fromEntries(
    await page.$$eval('.lane .label', (all) => all.map((label) => [...label.children].map((it) => it.textContent))),
  );

/** The point of a plot that lies this share of the way across it. */
export async function pointAt(page, share, plot = '#timeline .bars .plot') {
  await page.locator(plot).first().scrollIntoViewIfNeeded();
  const { x, y, width, height } = await page.locator(plot).first().boundingBox();
  return { x: x + width * share, y: y + height / 2 };
}

export async function drag(page, from, to, plot?) {
  const [start, end] = [await pointAt(page, from, plot), await pointAt(page, to, plot)];
  await page.mouse.move(start.x, start.y);
  await page.mouse.down();
  await page.mouse.move(end.x, end.y, { steps: 2 });
  await page.mouse.up();
}

export const isOnScreen = (page, selector) =>
  page.$eval(selector, (it) => it.getBoundingClientRect().top >= 0 && it.getBoundingClientRect().bottom <= innerHeight);

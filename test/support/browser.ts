import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { program } from '../../scripts/programs.js';

const DEVICES = {
  desktop: { viewport: { width: 1280, height: 900 } },
  phone: { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true },
};

export async function startBrowser() {
  const browser = await chromium.launch({
    executablePath: program('chromium'),
    args: ['--disable-gpu', '--disable-quic'],
  });
  // A new tab takes longer than most tests do, so each device keeps its own.
  const tabs = new Map();
  const faults = [];
  let visits = 0;

  async function newTab(device) {
    const place = { locale: 'en-US', timezoneId: 'America/Los_Angeles' };
    const page = await browser.newPage({ offline: true, ...place, ...DEVICES[device] });
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
    page.on('dialog', (dialog) => faults.push(dialog.message()) && dialog.dismiss());
    page.on('request', (request) => request.isNavigationRequest() || faults.push(request.url()));
    return page;
  }

  /** Loads a file afresh, with no network. An error, a dialog or a request for anything else fails the test. */
  async function open(path, { hash = '', device = 'desktop', colorScheme = 'light' } = {}) {
    if (!tabs.has(device)) tabs.set(device, await newTab(device));
    const page = tabs.get(device);
    onTestFinished(() => expect(faults.splice(0)).toEqual([]));
    await Promise.all([page.setViewportSize(DEVICES[device].viewport), page.emulateMedia({ colorScheme })]);
    await page.goto(`${pathToFileURL(path)}?visit=${++visits}${hash}`);
    const rows = (table) =>
      page.$$eval(`${table} tbody tr`, (all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
    const texts = (selector) => page.locator(selector).allInnerTexts();
    return { page, rows, texts, text: (selector) => page.innerText(selector) };
  }
  return { open, stop: () => browser.close() };
}

import { expect, test } from 'vitest';
import { MARKUP } from './archives.js';
import { lanes, named, soon, times, typeTime, WHOLE } from './page.js';

/** The controls, and all that they govern. */
const shown = async (page) => ({
  controls: await page.$$eval('input, select', (all) =>
    all.map((it) => (it.type === 'checkbox' ? it.checked : it.value)),
  ),
  text: await page.innerText('main'),
});

export function addressSuite({ open, openOdd }) {
  test('a reload, Back, Forward and a copied link all keep the view', async () => {
    const { page, text } = await open();
    const steps = [
      () => page.selectOption('[name=cluster]', 'prod'),
      () => page.selectOption('[name=namespace]', 'shop'),
      () => page.selectOption('[name=type]', 'Warning'),
      () => page.selectOption('[name=reason]', 'BackOff'),
      () => named(page, '#lanes', 'prod: shop/web').click(),
      () => page.selectOption('[name=lanes]', 'node'),
      () => named(page, '#lanes', 'prod: node-a').click(),
      () => page.check('[name=versions]'),
      () => page.check('[name=order]'),
      () => typeTime(page, 'from', '10:12'),
    ];
    const views = [await shown(page)];
    for (const step of steps) {
      await step();
      views.push(await shown(page));
    }
    expect(await text('#totals')).toBe('1 Event, 10 occurrences, of which 10 warnings');
    const { hash } = new URL(page.url());
    expect(hash).toBe(
      '#cluster=prod&namespace=shop&workload=prod/shop/web&node=prod/node-a&type=Warning&reason=BackOff&from=2026-03-04T10:12:00Z&lanes=node&versions=all&order=newest',
    );
    await page.reload();
    for (const view of views.slice(1).toReversed()) {
      await soon(() => shown(page)).toEqual(view);
      await page.goBack();
    }
    await soon(() => shown(page)).toEqual(views[0]);
    await page.goForward();
    await soon(() => shown(page)).toEqual(views[1]);
    expect(await shown((await open({ hash })).page)).toEqual(views.at(-1));
  });

  test('after Back from another page, the controls show what is applied, and a search is one step', async () => {
    const { page, text } = await open();
    await page.selectOption('[name=namespace]', 'shop');
    await page.locator('[name=search]').pressSequentially('api');
    await soon(() => text('#totals')).toBe('1 Event, 3 occurrences, of which 3 warnings');
    const before = await shown(page);
    await page.goto('about:blank');
    await page.goBack();
    await soon(() => shown(page)).toEqual(before);
    await page.goBack();
    await soon(() => text('#totals')).toBe('7 Events, 89 occurrences, of which 88 warnings');
    expect(await page.inputValue('[name=search]')).toBe('');
  });

  test('of a mangled address, what makes sense is applied and the rest is named', async () => {
    const { page, text } = await open({
      hash: '#namespace=db&from=noon&to=2027-01-01&lanes=x&page=-1&%E0%A4&__proto__=1',
    });
    expect([await lanes(page), await times(page)]).toEqual([{ 'prod: db/postgres': '30' }, ['06:00:00', '11:59:59']]);
    expect(await text('#address-fault')).toMatch(
      /not applied: from=noon, lanes=x, page=-1, .*__proto__=1, to=2027-01-01$/,
    );

    const edit = (hash) => page.evaluate((hash) => location.assign(hash), hash);
    await edit('#from=2026-03-04T11:00&to=2026-03-04T07:00&page=99');
    await soon(() => text('#address-fault')).toMatch(/not applied: to=2026-03-04T07:00$/);
    expect([await times(page), await text('#page')]).toEqual([['11:00:00', '11:59:59'], '1–4 of 4']);

    await edit('#namespace=shpo&workload=no/such');
    await soon(() => text('#totals')).toBe('0 Events, 0 occurrences, of which 0 warnings');
    expect([await page.inputValue('[name=namespace]'), await text('#picked')]).toEqual(['shpo', 'Workload no/such']);
    await page.click('#reset');
    expect([await text('#totals'), await text('#address-fault')]).toEqual([WHOLE, '']);
  });

  test('markup stays text in every part of the page, and on its way through the address', async () => {
    const { page, text, rows } = await openOdd();
    await page.click('.mark');
    expect(await text('#changes')).toContain(MARKUP);
    await page.locator('#findings .subject', { hasText: `${MARKUP}/` }).click();
    await page.fill('[name=search]', MARKUP);
    await page.reload();
    expect(await text('#totals')).toBe('1 Event, 99 occurrences, of which 99 warnings');
    expect((await rows('#events'))[0].at(-1)).toBe(MARKUP);
    expect(await text('#picked')).toBe(`Workload ${MARKUP}/${MARKUP}`);
    await page.click('.toggle');
    expect(await text('.details pre')).toContain(MARKUP);
    expect(page.url()).not.toMatch(/[<> ]/);

    await page.evaluate((text) => location.assign(`#from=${text}&reason=${text}`), encodeURIComponent(MARKUP));
    await soon(() => text('#address-fault')).toContain(MARKUP);
    expect(await page.$$('img')).toEqual([]);
  });
}

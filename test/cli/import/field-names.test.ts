import { expect, test } from 'vitest';
import { anEvent } from '../../support/events.js';
import { lines, readEvents, textOf } from '../../support/imports.js';

const withoutRaw = ({ records }) => records.map(({ raw, ...fields }) => fields);
const snake = (key) => key.replace(/[A-Z]/g, (it) => `_${it.toLowerCase()}`);

test.each([
  ['snake_case', snake],
  ['PascalCase', (key) => key[0].toUpperCase() + key.slice(1)],
  ['lower case', (key) => key.toLowerCase()],
])('keys in %s give the same records, in both APIs', async (_, respell) => {
  for (const text of [textOf('kubectl.json'), textOf('events-api.json')]) {
    const respelt = text.replace(/"(\w+)":/g, (_, key) => `"${respell(key)}":`);
    expect(withoutRaw(await readEvents(respelt))).toEqual(withoutRaw(await readEvents(text)));
  }
});

test("an exporter's own fields, and the keys of labels, stay as they are", async () => {
  const labels = { api_version: '2', Name: 'cart' };
  const involvedObject = { name: 'cart', labels, ownerReferences: [{ kind: 'ReplicaSet' }], deleted: false };
  const event = anEvent('a', { cluster_name: 'prod', involvedObject });
  expect((await readEvents(lines([event]))).events).toEqual([event]);
});

test('a field under two names loses neither value', async () => {
  const events = [{ note: null }, { note: 'other' }, { message: '', note: 'other' }];
  const read = await readEvents(lines(events.map((it) => anEvent('a', { message: 'own', ...it }))));
  expect(read.events).toMatchObject([{ message: 'own' }, { message: 'own', note: 'other' }, { message: 'other' }]);
});

test.each([
  { apiVersion: 'V1', kind: 'event' },
  { apiVersion: 'v1', kind: 'Pod' },
])('an Event that a pipeline marked %j is still one', async (mark) => {
  expect((await readEvents(lines([anEvent('a', mark)]))).events).toEqual([anEvent('a')]);
});

test('a name that YAML takes for a number is kept', async () => {
  const { records } = await readEvents('involvedObject:\n  name: 404\n  namespace: 7\nreason: BackOff\n');
  expect(records).toMatchObject([{ name: '404', namespace: '7' }]);
});

test.each([
  [{ message: { text: 'a' } }, /message is \{"text":"a"\}. Make it text/],
  [{ metadata: '{"name":"a"}' }, /metadata is .*Make it an object/],
])('%j is refused rather than left out of the record', async (fields, message) => {
  await expect(readEvents(lines([anEvent('a', fields)]))).rejects.toThrow(message);
});

test('YAML with a line separator, as kubectl writes it, is refused and not garbled', async () => {
  const text = 'involvedObject:\n  name: a\nmessage: |\n  a\n  b\u2028metadata:\n  name: e9\n';
  await expect(readEvents(text)).rejects.toThrow(/line 5: it has a Unicode line separator.*-o json/);
});

import { expect, test } from 'vitest';
import { anEvent } from '../../support/events.js';
import { readerOf } from '../../support/reader.js';

const time = (text) => `2026-03-${text}:00Z`;
const version = (count, first, last) =>
  anEvent('a', {
    metadata: { name: 'a', uid: 'a', resourceVersion: `${count}` },
    count,
    firstTimestamp: time(first),
    lastTimestamp: time(last),
  });

async function notesOf(events, since, until?) {
  const reader = await readerOf(events, { since: new Date(time(since)), until: until && new Date(time(until)) });
  const answers = [
    reader.savedQuery('top-warnings'),
    reader.occurrences(),
    reader.query('SELECT sum(occurrences) FROM occurrences'),
  ];
  const [notes, ...others] = await Promise.all(answers.map((it) => it.notes()));
  expect(others).toEqual([notes, notes]);
  expect(await reader.query('SELECT count(*) FROM events').notes()).toEqual([]);
  return notes.map(({ message }) => message);
}

test('a count that built up before the range does not pass for one of the range', async () => {
  expect(await notesOf([version(4000, '01T00:00', '21T00:00')], '20T00:00')).toEqual([
    expect.stringMatching(/^about 3,800 of the range's 4,000 occurrences probably happened outside it/),
  ]);
});

test('occurrences of the range that only a later version counts are told of', async () => {
  const events = [version(1, '24T02:00', '24T02:00'), version(501, '24T02:00', '24T04:00')];
  expect(await notesOf(events, '24T01:00', '24T03:00')).toEqual([expect.stringMatching(/^about 250 more occurrences/)]);
});

test('the few that any range is off by are not', async () => {
  const events = [10, 20, 30, 40].map((minute) => version(minute, '24T02:00', `24T02:${minute}`));
  expect(await notesOf(events, '24T02:15', '24T02:35')).toEqual([]);
});

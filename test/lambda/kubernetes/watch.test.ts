import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readChanges } from '../../../lambda/kubernetes/watch.js';

test.each([
  ['a watch that is silent for a second gives nothing', [1100], 0],
  ['after quick bursts, half a second of silence ends the replay', [100, 100, 450, 2000], 3],
  ['a quick server is not waited for as long as a slow one', [100, 600], 1],
  ['a slow server is given time for its next burst', [900, 3000, 4900], 3],
  ['no silence is waited out for more than five seconds', [900, 3000, 5100], 2],
])('%s', async (_, pauses, expected) => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
  const body = new PassThrough();
  let received = 0;
  const reading = (async () => {
    for await (const _ of readChanges(body, 1000)) received += 1;
  })();
  for (const pause of pauses) {
    await vi.advanceTimersByTimeAsync(pause);
    for (const _ of [1, 2]) await new Promise(setImmediate);
    if (!body.destroyed) body.write('{"type":"ADDED","object":{"metadata":{"resourceVersion":"7"}}}\n');
    await new Promise(setImmediate);
  }
  await vi.advanceTimersByTimeAsync(5000);
  await reading;
  expect(received).toBe(expected);
});

test('while its patience is pending no silence ends a watch, and the time until then counts', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
  const body = new PassThrough();
  const patience = new Promise((resolve) => setTimeout(resolve, 60_000, 250));
  const ended = readChanges(body, 1000, () => patience).next();
  await vi.advanceTimersByTimeAsync(59_999);
  await new Promise(setImmediate);
  expect(body.destroyed).toBe(false);
  await vi.advanceTimersByTimeAsync(2);
  expect([await ended, vi.getTimerCount()]).toEqual([{ done: true, value: undefined }, 0]);
});

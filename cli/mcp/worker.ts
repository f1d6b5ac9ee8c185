// The process of one call. DuckDB's own limit misses some memory, and not all of its work can be interrupted.

import { messageOf } from '../../lambda/errors.js';
import type { Fields } from '../../lambda/settings.js';
import { login } from '../../lambda/stores/aws/login.js';
import { ANSWERS, type Call } from './answers.js';
import { toResult } from './result.js';

export type Reply = { result: Fields } | { error: string };

const CHECK_INTERVAL_MS = 20;

/** Closing stops Athena's query, and deletes the files of Event text. */
const CLOSING_MS = 3000;

const stop = new AbortController();
const die = (): boolean => process.kill(process.pid, 'SIGKILL');

login.provider = (settings) => async (request) => (await import('../aws-login.js')).logIn(settings, request);

process.once('disconnect', () => {
  stop.abort();
  setTimeout(die, CLOSING_MS);
});

process.once('message', async (call: Call) => {
  const reply = (message: Reply): void => void (process.connected ? process.send?.(message, die) : die());
  setInterval(() => {
    if (process.memoryUsage.rss() < call.memoryMb * 1e6) return;
    reply({ error: `it needed over ${call.memoryMb} MB of memory. Ask about less time, or for less.` });
  }, CHECK_INTERVAL_MS);
  try {
    // Past its share, DuckDB spills to disk.
    const answer = await ANSWERS[call.tool]({ ...call, memoryMb: Math.floor(call.memoryMb / 2) }, stop.signal);
    reply({ result: toResult(answer) });
  } catch (error) {
    reply({ error: messageOf(error) });
  }
});

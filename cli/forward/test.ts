import { messageOf } from '../../lambda/errors.js';
import { openDestination } from '../../lambda/forward/destinations/open.js';
import type { Routes, Target } from '../../lambda/forward/routes/compile.js';
import { testMessage } from '../../lambda/forward/test-message.js';
import type { ForwardFlags } from '../commands/forward.js';
import { Columns } from '../output/columns.js';
import { asJson } from '../terminal.js';
import { printerFor } from './live.js';

interface Result {
  destination: string;
  type: string;
  ok: boolean;
  error?: string;
}

/** It reads no archive and stores nothing. */
export async function testDestinations(flags: ForwardFlags, routes: Routes): Promise<number> {
  const results = await Promise.all(routes.targets.map((target) => testOne(target, flags)));
  const rows = results.map(({ destination, type, ok, error }) => {
    const done =
      type === 'pagerduty' ? 'took a test alert, which stays open until you resolve it' : 'took a test message';
    return [ok ? 'ok' : 'fail', destination, type, error ?? done];
  });
  const lines = flags.json ? [asJson(results)] : new Columns().format(rows);
  for (const line of lines) printerFor(routes)(line);
  return results.every(({ ok }) => ok) ? 0 : 1;
}

async function testOne(target: Target, { archive, cluster = 'test' }: ForwardFlags): Promise<Result> {
  const names = { destination: target.name, type: target.settings.type };
  try {
    const context = { env: process.env, archiveUrl: archive, signal: new AbortController().signal };
    const destination = await openDestination(target, context);
    const outcome = await destination.send(testMessage(target, cluster, Date.now()));
    destination.close?.();
    return outcome.kind === 'sent' ? { ...names, ok: true } : { ...names, ok: false, error: outcome.why };
  } catch (error) {
    return { ...names, ok: false, error: messageOf(error) };
  }
}

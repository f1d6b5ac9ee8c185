import type { DeliveryResult, ForwardResult } from '../../lambda/forward/result.js';
import type { Routes } from '../../lambda/forward/routes/compile.js';
import { counted } from '../../lambda/text.js';
import { formatDuration, SECOND } from '../../lambda/time.js';
import { asJson, note, print } from '../terminal.js';
import type { ForwardFlags } from './flags.js';

/** Where a destination is stdout, that holds its messages and nothing else. */
export function printerFor({ targets }: Routes): (line: string) => void {
  return targets.some(({ settings }) => settings.type === 'stdout') ? note : print;
}

export function printSummary(
  result: ForwardResult,
  { flags, routes, isFirst }: { flags: ForwardFlags; routes: Routes; isFirst: boolean },
): void {
  const say = printerFor(routes);
  if (flags.json) say(asJson(result));
  for (const error of result.errors) note(error);
  for (const delivery of result.deliveries) {
    const { cluster, destination, error, skipped, skipReason, lostBatches, isNew } = delivery;
    const name = `${cluster} → ${destination}`;
    if (!flags.json) say(`${name}: ${describe(delivery, flags.since !== undefined)}`);
    if (error) note(`${name}: ${error}`);
    if (skipped > 0) note(`${name}: skipped ${counted(skipped, 'message')}: ${skipReason}`);
    if (lostBatches > 0) note(`${name}: ${counted(lostBatches, 'batch')} left the archive before being read.`);
    if (isFirst && flags.since !== undefined && !isNew && delivery.lagSeconds !== null) {
      note(`${name}: it has a cursor, so --since does not apply. To send history again, give it another name.`);
    }
  }
}

function describe(delivery: DeliveryResult, hasSince: boolean): string {
  const { state, records, alerts, messages, lagSeconds, isNew } = delivery;
  const parts = [records > 0 && counted(records, 'record'), alerts > 0 && counted(alerts, 'alert')].filter(Boolean);
  const sent = messages > 0 ? `sent ${parts.join(' and ')} in ${counted(messages, 'message')}` : 'sent nothing';
  const lag = lagSeconds === null ? '' : `, lag ${formatDuration(lagSeconds * SECOND)}`;
  if (state === 'busy') return `another run is sending${lag}`;
  if (state === 'failed') return messages > 0 ? `${sent}, then failed${lag}` : `failed${lag}`;
  if (state === 'behind') return `${sent}, and left the rest for the next run${lag}`;
  return isNew && !hasSince && messages === 0 ? 'new, so it gets what is collected from now on' : sent;
}

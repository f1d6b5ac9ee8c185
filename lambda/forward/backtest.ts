import { LookBack } from '../days/look-back.js';
import { provenTime, runTimeOf } from '../log/checkpoint.js';
import type { Gap } from '../log/gap.js';
import { type Log, readLog } from '../log/reader.js';
import { placeAt } from '../log/seek.js';
import { AlertEngine, REMEMBER_MS } from './alerts/engine.js';
import type { Alert } from './destination.js';
import type { AlertRoute } from './routes/compile.js';

export interface Backtest {
  /** Oldest first. */
  alerts: Alert[];
  /** When the first batch that it read was collected. Absent where it read none. */
  from?: number;
  gaps: Gap[];
  lostBatches: number;
  /** The routes that matched no record. */
  unmatched: string[];
}

/** What a destination that started at `since`, and was never away, would have been told. */
export async function backtest(
  log: Log,
  routes: readonly AlertRoute[],
  { since, until = Number.POSITIVE_INFINITY }: { since: number; until?: number },
  onBatch: (time: number) => void = () => {},
): Promise<Backtest> {
  const unmatched = new Set(routes.map(({ name }) => name));
  const watched = routes.map((route): AlertRoute => {
    const matches: AlertRoute['matches'] = (record) => {
      const isMatch = route.matches(record);
      if (isMatch) unmatched.delete(route.name);
      return isMatch;
    };
    return { ...route, matches };
  });
  const start = await placeAt(log, since);
  const earlier = new AlertEngine(log.cluster, routes);
  const untilStart = { ...log, end: { ...log.end, day: start.day, nextBatch: start.batch } };
  for await (const step of readLog(untilStart, await placeAt(log, since - REMEMBER_MS))) await earlier.learn(step);
  const engine = new AlertEngine(log.cluster, watched, earlier.state);
  const result: Omit<Backtest, 'unmatched' | 'alerts'> = { gaps: [], lostBatches: 0 };
  const found: Alert[][] = [];

  const past = new LookBack(log.archive, log.cluster);
  let isAtEnd = true;
  for await (const step of readLog(log, start)) {
    found.push(await engine.read(step, past));
    if (step.kind === 'missing') {
      result.lostBatches += step.batches;
      continue;
    }
    const time = runTimeOf(step.header.checkpoint);
    result.from ??= time;
    if (step.header.gap) result.gaps.push(step.header.gap);
    onBatch(time);
    // The first batch past the range is read too, since it shows what had gone quiet by then.
    isAtEnd = time <= until;
    if (!isAtEnd) break;
  }
  if (isAtEnd) found.push(engine.coveredUntil(provenTime(log.end)));
  return { ...result, alerts: found.flat().filter(({ at }) => Date.parse(at) <= until), unmatched: [...unmatched] };
}

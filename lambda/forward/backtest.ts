import { LookBack } from '../days/look-back.js';
import { provenTime, runTimeOf } from '../log/checkpoint.js';
import type { Gap } from '../log/gap.js';
import { type Log, readLog } from '../log/reader.js';
import { placeAt } from '../log/seek.js';
import { type Addressed, AlertEngine, type Setting } from './alerts/engine.js';
import { readHistory } from './alerts/history.js';
import { REMEMBER_MS } from './counts.js';
import type { AlertRoute } from './routes/compile.js';

interface Range {
  since: number;
  until?: number;
  onBatch?(time: number): void;
}

interface Replay {
  engine: AlertEngine;
  /** Oldest first. */
  said: Addressed[];
  /** When the first batch that it read was collected. Absent where it read none. */
  from?: number;
  gaps: Gap[];
  lostBatches: number;
  isAtEnd: boolean;
}

export interface Backtest extends Omit<Replay, 'engine' | 'isAtEnd'> {
  /** The routes that matched no record. */
  unmatched: string[];
  /** How many records were routed with no labels, because nothing was known of their object. */
  unlabelled: number;
}

/** What destinations that started at `since`, and were never away, would have been told. */
export async function backtest(log: Log, given: Pick<Setting, 'routes' | 'silences'>, range: Range): Promise<Backtest> {
  const unmatched = new Set(given.routes.map(({ name }) => name));
  const routes = given.routes.map((route): AlertRoute => {
    const matches: AlertRoute['matches'] = (record) => {
      const isMatch = route.matches(record);
      if (isMatch && Date.parse(record.collected_at) >= range.since) unmatched.delete(route.name);
      return isMatch;
    };
    return { ...route, matches };
  });
  const { cluster, archive, end } = log;
  const setting = { ...given, cluster, routes, past: new LookBack(archive, cluster) };
  const { engine, said, isAtEnd, ...coverage } = await replay(log, setting, range);
  const all = [...said, ...(isAtEnd ? engine.coveredUntil(provenTime(end)) : [])];
  return {
    ...coverage,
    said: all.filter(({ alert }) => Date.parse(alert.at) <= (range.until ?? Number.POSITIVE_INFINITY)),
    unmatched: [...unmatched],
    unlabelled: engine.state.news?.unlabelled ?? 0,
  };
}

/** Runs a new engine over the batches of a range. */
export async function replay(log: Log, setting: Setting, { since, until, onBatch }: Range): Promise<Replay> {
  const engine = new AlertEngine(setting);
  const start = await placeAt(log, since);
  if (engine.baseline) await readHistory(engine.baseline, log, since, () => true);
  const result: Omit<Replay, 'said'> = { engine, gaps: [], lostBatches: 0, isAtEnd: true };
  const said: Addressed[][] = [];
  for await (const step of readLog(log, await placeAt(log, since - REMEMBER_MS))) {
    if (step.next.batch <= start.batch) {
      await engine.learn(step);
      continue;
    }
    said.push(await engine.read(step));
    if (step.kind === 'missing') {
      result.lostBatches += step.batches;
      continue;
    }
    const time = runTimeOf(step.header.checkpoint);
    result.from ??= time;
    if (step.header.gap) result.gaps.push(step.header.gap);
    onBatch?.(time);
    // The first batch past the range is read too, since it shows what had gone quiet by then.
    result.isAtEnd = until === undefined || time <= until;
    if (!result.isAtEnd) break;
  }
  return { ...result, said: said.flat() };
}

import { LogbookError } from '../errors.js';
import type { Clock } from '../time.js';
import { formatDuration, SECOND } from '../time.js';
import type { Run } from './context.js';

/** The server tells its time to the second, so a smaller difference is none. */
const PRECISION = 2 * SECOND;

/** How far the run's clock is ahead of the server's, in milliseconds. It goes into the result too. */
export async function measureSkew({ source, clock, result }: Run): Promise<number> {
  const serverTime = await source.time();
  if (serverTime === undefined) return 0;
  const difference = clock() - serverTime;
  const skew = Math.abs(difference) <= PRECISION ? 0 : difference;
  result.clockSkewSeconds = Math.round(skew / SECOND);
  return skew;
}

/** A log never goes back a day, and a fast clock would hide a part of the next outage. */
export async function serverClock(run: Run, maxSkew: number): Promise<Clock> {
  const { clock } = run;
  const skew = await measureSkew(run);
  if (Math.abs(skew) <= maxSkew) return () => clock() - skew;
  throw new LogbookError(
    `this machine's clock is ${describeSkew(skew)} the API server's, so batches and gaps would get wrong times. ` +
      'Nothing was written. Set both clocks by NTP.',
  );
}

export function describeSkew(skew: number): string {
  return `${formatDuration(Math.abs(skew))} ${skew > 0 ? 'ahead of' : 'behind'}`;
}

// Fetches the days that hold the previous versions of the records that no day file has counted.

import { sqlWithEarlier } from '../../../lambda/catalog/counting.js';
import { LOOK_BACK_DAYS } from '../../../lambda/model/node.js';
import { type ChosenDay, daysReached, type Reach, reachingBack } from '../../plan/days.js';
import type { Scope } from '../engine.js';
import { sqlEvents } from '../tables.js';
import type { Database } from './database.js';
import { type Fetched, type Fetcher, scansOf } from './fetcher.js';
import { allOf } from './pages.js';
import { listSources } from './sources.js';

/** Most are on the day before. For the rest it goes back in ever longer steps, since each can end the search. */
export async function fetchEarlier(
  scope: Scope,
  database: Database,
  fetcher: Fetcher,
  uncounted: Fetched[],
): Promise<Fetched[]> {
  const earlier: Fetched[] = [];
  const taken = new Set<string>();
  const missing = async (reaches: Reach[]): Promise<ChosenDay[]> =>
    (await daysReached(scope.archive, reaches)).filter(({ cluster, day }) => !taken.has(`${cluster} ${day}`));
  const take = async (days: ChosenDay[]): Promise<void> => {
    for (const { cluster, day } of days) taken.add(`${cluster} ${day}`);
    earlier.push(...(await fetcher.fetch(await listSources(scope, days))));
  };

  await take(await missing(reachingBack(uncounted, 1)));
  let reaches = reachingBack(uncounted, LOOK_BACK_DAYS);
  for (let step = 2; (await missing(reaches)).length > 0; step *= 2) {
    reaches = await reachesOf(database, uncounted, earlier);
    await take((await missing(reaches)).sort((a, b) => b.day.localeCompare(a.day)).slice(0, step));
  }
  return earlier;
}

/** For each day, how far back a later version than those in `earlier` could still lie. */
async function reachesOf(database: Database, uncounted: Fetched[], earlier: Fetched[]): Promise<Reach[]> {
  const older = `(SELECT * FROM (${sqlEvents(scansOf(uncounted))}) WHERE coalesce(first_seen < CAST(dt AS date), true))`;
  const from = `greatest(CAST(first_seen AS date) - 1, CAST(found_time AS date), CAST(dt AS date) - ${LOOK_BACK_DAYS})`;
  const reaches = database.run(`SELECT cluster, dt AS day, CAST(min(${from}) AS varchar) AS "from"
    FROM (${sqlWithEarlier(older, `(${sqlEvents(scansOf(earlier))})`)}) WHERE place = 1 GROUP BY cluster, dt`);
  return (await allOf(reaches)) as unknown as Reach[];
}

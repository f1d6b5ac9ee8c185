// When the collector last looked before each batch. That is in the batch's header, which Athena cannot read.

import pMap from 'p-map';
import { groupBy } from '../../../lambda/lists.js';
import { previousRunOf } from '../../../lambda/log/header.js';
import { listBatches, readableHeader } from '../../../lambda/log/listing.js';
import type { Archive } from '../../../lambda/log/ports.js';
import { sqlText } from '../../../lambda/model/sql.js';
import type { ChosenDay } from '../../plan/days.js';

/** Each costs a request, and 14 of the 262,144 bytes that a statement may have. Compaction leaves at most a day or two. */
const MAX_BATCHES = 10_000;

const PARALLEL_HEADERS = 32;

/** SQL for `previous_run_ms` of a line of these days. Past the limit, the older batches have none. */
export async function sqlPreviousRuns(archive: Archive, days: ChosenDay[]): Promise<string | undefined> {
  const batches = [];
  for (const { cluster, day } of days.toSorted((a, b) => b.day.localeCompare(a.day))) {
    if (batches.length >= MAX_BATCHES) break;
    batches.push(...(await listBatches(archive, cluster, day)).reverse().map((place) => ({ cluster, ...place })));
  }
  const runs = await pMap(
    batches.slice(0, MAX_BATCHES),
    async (it) => ({ ...it, time: previousRunOf(await readableHeader(archive, it.cluster, it)) }),
    { concurrency: PARALLEL_HEADERS },
  );
  const cases = [...groupBy(runs, ({ cluster, day }) => `cluster = ${sqlText(cluster)} AND dt = '${day}'`)].map(
    ([isDay, own]) => {
      const first = own.at(-1)?.batch ?? 0;
      const times: (number | undefined)[] = [];
      for (const { batch, time } of own) times[batch - first] = time;
      return `WHEN ${isDay} AND batch >= ${first} THEN element_at(split('${times}', ','), batch - ${first - 1})`;
    },
  );
  return cases.length > 0 ? `TRY_CAST(CASE ${cases.join(' ')} END AS bigint)` : undefined;
}

import { readDayFiles } from '../../lambda/days/files.js';
import { DayFileCheck } from '../../lambda/days/verify.js';
import { DeniedError, LogbookError, NewerFormatError } from '../../lambda/errors.js';
import { describeGap } from '../../lambda/log/gap.js';
import { type Verdict, Verification } from '../../lambda/log/verify.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { emptyArchiveMessage, openStorage, type Storage, selectClusters } from '../../lambda/stores/open.js';
import { counted } from '../../lambda/text.js';
import { archiveFlags } from '../flags.js';
import { note, print, printJson, showProgress } from '../terminal.js';

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(archiveFlags, options, asFlag);
  const storage = await openStorage(flags);
  const clusters = await selectClusters(storage, flags.cluster);
  if (clusters.length === 0) throw new LogbookError(emptyArchiveMessage(storage));
  if (!storage.checkpoints) note('Pass --table to check too that no batch is missing from the end of the log.');

  const verdicts: Verdict[] = [];
  for (const cluster of clusters) {
    const verification = new Verification(storage.archive, cluster, Date.now, await checkOfDayFiles(storage, cluster));
    const verdict = await verification.run(storage.checkpoints, (day, sofar) =>
      showProgress(`${cluster}: verifying ${day}, ${counted(sofar.batches, 'batch')} so far`),
    );
    verdicts.push(verdict);
    if (!flags.json) printVerdict(verdict);
    for (const { message } of verdict.problems) note(`${cluster}: ${message}`);
  }
  if (flags.json) printJson(verdicts);
  return verdicts.every(({ ok }) => ok) ? 0 : 1;
}

async function checkOfDayFiles({ archive, openDays }: Storage, cluster: string): Promise<DayFileCheck | undefined> {
  try {
    return new DayFileCheck(archive, cluster, await readDayFiles(archive, await openDays(), cluster));
  } catch (error) {
    if (!(error instanceof DeniedError || error instanceof NewerFormatError)) throw error;
    note(`${cluster}: its day files are not checked: ${error.message}`);
    return undefined;
  }
}

function printVerdict(verdict: Verdict): void {
  const { cluster, ok, batches, imports, records, expiredBatches, coveredFrom, coveredUntil, gaps, problems } = verdict;
  const parts = [
    `${counted(records, 'record')} in ${counted(batches, 'batch')}`,
    imports > 0 && counted(imports, 'import'),
    verdict.dayFiles && `${counted(verdict.dayFiles.checked, 'day file')} checked`,
    expiredBatches > 0 && `${counted(expiredBatches, 'older batch')} expired`,
    coveredFrom && `covered from ${coveredFrom} to ${coveredUntil}`,
    counted(gaps.length, 'gap'),
  ];
  print(`${cluster}: ${ok ? 'ok' : counted(problems.length, 'problem')}: ${parts.filter(Boolean).join(', ')}`);
  const outdated = verdict.dayFiles?.outdated ?? 0;
  if (outdated > 0) print(`${cluster}: ${counted(outdated, 'day file')} out of date, until the next compaction`);
  for (const gap of gaps) print(`${cluster}: gap: ${describeGap(gap)}`);
}

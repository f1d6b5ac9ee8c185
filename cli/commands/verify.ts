import { describeGap } from '../../lambda/archive/gap.js';
import { type Verdict, Verification } from '../../lambda/archive/verify.js';
import { LogbookError } from '../../lambda/errors.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { counted } from '../../lambda/text.js';
import { emptyArchiveMessage, openStorage, selectClusters } from '../../query/storage.js';
import { inspectionFlags } from '../storage-flags.js';
import { note, print, printJson, showProgress } from '../terminal.js';

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(inspectionFlags, options, asFlag);
  const storage = await openStorage(flags);
  const clusters = await selectClusters(storage, flags.cluster);
  if (clusters.length === 0) throw new LogbookError(emptyArchiveMessage(storage));
  if (!storage.checkpoints) note('Pass --table to check too that no batch is missing from the end of the log.');

  const verdicts: Verdict[] = [];
  for (const cluster of clusters) {
    const verdict = await new Verification(storage.archive, cluster, Date.now).run(storage.checkpoints, (day, sofar) =>
      showProgress(`${cluster}: verifying ${day}, ${counted(sofar.batches, 'batch')} so far`),
    );
    verdicts.push(verdict);
    if (!flags.json) printVerdict(verdict);
    for (const { message } of verdict.problems) note(`${cluster}: ${message}`);
  }
  if (flags.json) printJson(verdicts);
  return verdicts.every(({ ok }) => ok) ? 0 : 1;
}

function printVerdict(verdict: Verdict): void {
  const { cluster, ok, batches, imports, records, expiredBatches, coveredFrom, coveredUntil, gaps, problems } = verdict;
  const parts = [
    `${counted(records, 'record')} in ${counted(batches, 'batch')}`,
    imports > 0 && counted(imports, 'import'),
    expiredBatches > 0 && `${counted(expiredBatches, 'older batch')} expired`,
    coveredFrom && `covered from ${coveredFrom} to ${coveredUntil}`,
    counted(gaps.length, 'gap'),
  ];
  print(`${cluster}: ${ok ? 'ok' : counted(problems.length, 'problem')}: ${parts.filter(Boolean).join(', ')}`);
  for (const gap of gaps) print(`${cluster}: gap: ${describeGap(gap)}`);
}

import { type CompactResult, describeFault } from '../../lambda/compact/result.js';
import { compact } from '../../lambda/compact/run.js';
import { LogbookError } from '../../lambda/errors.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { emptyArchiveMessage, openStorage, selectClusters } from '../../lambda/stores/open.js';
import { counted, formatBytes, formatCount } from '../../lambda/text.js';
import { archiveFlags } from '../flags.js';
import { note, print, printJson, showProgress } from '../terminal.js';

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(archiveFlags.omit({ table: true }), options, asFlag);
  const storage = await openStorage(flags);
  const clusters = await selectClusters(storage, flags.cluster);
  const result = await compact(
    {
      cluster: flags.cluster,
      checkAll: true,
      onProgress({ cluster, day }, read, total) {
        showProgress(`${cluster}: compacting ${day}, ${formatCount(read)} of ${counted(total, 'object')}`);
      },
    },
    { archive: storage.archive, days: await storage.openDays() },
    Date.now,
  );
  // Day files can outlast the whole of their log.
  if (clusters.length === 0 && result.removed.length === 0) throw new LogbookError(emptyArchiveMessage(storage));

  if (flags.json) printJson(result);
  else printSummary(result);
  for (const fault of [...result.repaired, ...result.problems]) note(describeFault(fault));
  return result.problems.length === 0 ? 0 : 1;
}

function printSummary({ compacted, removed, waiting, problems }: CompactResult): void {
  for (const { cluster, day, records, bytes } of compacted) {
    print(`${cluster} ${day}: compacted ${counted(records, 'record')} into ${formatBytes(bytes)}`);
  }
  for (const { cluster, day } of removed)
    print(`${cluster} ${day}: removed its day file, since the log has no such day`);
  if (waiting > 0) print(`${counted(waiting, 'closed day')} not compacted.`);
  else if (problems.length === 0) print('Every closed day is compacted.');
}

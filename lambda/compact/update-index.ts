import { type DayFiles, readDayFiles } from '../days/files.js';
import { encodeIndex } from '../days/index-file.js';
import { TransientError } from '../errors.js';
import { dayIndexKey } from '../log/keys.js';
import type { Run } from './context.js';

const ATTEMPTS = 10;

/** Lets `change` edit the newest index, and stores that unless another run was quicker. Then it begins again. */
export async function updateIndex(run: Run, cluster: string, change: (files: DayFiles) => void): Promise<void> {
  const { archive, days } = run;
  const key = dayIndexKey(cluster);
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const files = await readDayFiles(archive, days, cluster);
    change(files);
    const tag = await days.replace(key, [encodeIndex(files.index)], files.indexTag);
    if (tag !== undefined) return;
  }
  throw new TransientError(`${archive.url}/${key} keeps changing. Run fewer compactions at once.`);
}

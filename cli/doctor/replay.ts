import { type Checkpoint, describeUnreplayed, isReplayed } from '../../lambda/log/checkpoint.js';
import { type Checklist, ok, warn } from './checklist.js';

/** Says nothing where every run of the last week had its replay. */
export function checkReplay(list: Checklist, cluster: string, checkpoint: Checkpoint | undefined): void {
  if (!checkpoint?.unreplayed) return;
  const told = describeUnreplayed(checkpoint.unreplayed);
  if (isReplayed(checkpoint)) list.add('replay', ok(`${cluster} has its replay again, but ${told}`));
  else list.add('replay', warn(`${cluster}'s latest run had only a list, so ${told}`));
}

import type { Catalog } from '../catalog/projection.js';
import type { DayStore } from '../days/files.js';
import type { Archive } from '../log/ports.js';
import type { Clock } from '../time.js';
import type { ClusterDay, CompactResult } from './result.js';

export interface CompactRequest {
  /** @default - every cluster */
  cluster?: string;
  /** Whether to hold every day against the log, and not only those whose turn it is. */
  checkAll?: boolean;
  /** Milliseconds until the run should begin no more work. @default - no limit */
  timeLeft?(): number;
  /** About how much of a day's file is held in memory, and is lost with a run that is killed. */
  partBytes?: number;
  onProgress?(place: ClusterDay, objectsRead: number, objectsTotal: number): void;
}

export interface CompactPorts {
  archive: Archive;
  days: DayStore;
  /** Absent where there is no Athena to keep in step. */
  catalog?: Catalog;
}

/** One run, as its steps see it. */
export interface Run extends CompactPorts, Omit<CompactRequest, 'timeLeft'> {
  timeLeft(): number;
  clock: Clock;
  result: CompactResult;
}

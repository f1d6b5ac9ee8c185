// What a search finds, and what it is given.

import type { EventRecord } from '../../lambda/model/record.js';
import type { Storage } from '../../lambda/stores/open.js';
import type { Wanted } from './records.js';
import type { Rewriter } from './rewriter.js';

/** In the order in which they are dealt with. The later ones are made from the earlier. */
export const COPY_KINDS = ['batches', 'imports', 'dayFiles', 'alertMemories', 'oldVersions', 'athenaResults'] as const;

export type CopyKind = (typeof COPY_KINDS)[number];

/** One stored object that holds the secret. */
export interface Copy {
  kind: CopyKind;
  /** For people. */
  where: string;
  /** It does not hold it, but a job that is under way may be about to put it there. */
  isPrecaution?: boolean;
  records?: number;
  examples?: EventRecord[];
  /** Takes the secret out. Where the object has changed since the search, it leaves that to the next search. */
  clean(): Promise<void>;
}

export interface Search extends Wanted {
  storage: Storage;
  rewriter: Rewriter;
  /** By key, the tags of the objects that an earlier search found clean. */
  clean: Map<string, string>;
  /** What cannot be searched or changed, and so may hold it. */
  problems: Set<string>;
  onProgress(what: string, done: number, total: number): void;
}

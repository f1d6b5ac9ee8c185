export {
  DamagedError,
  DeniedError,
  LogbookError,
  NewerFormatError,
  TransientError,
  UsageError,
} from '../lambda/errors.js';
export type { Gap, GapReason } from '../lambda/log/gap.js';
export type { EventRecord } from '../lambda/model/record.js';
export type { Filters } from './answers/filters.js';
export type { ClusterChange, Finding, Status, Summary, SummaryOptions } from './answers/summary/types.js';
export type {
  ArchiveReader,
  EventRow,
  EventsOptions,
  Hint,
  Note,
  Occurrence,
  OpenOptions,
  Rows,
  Series,
  Trends,
  TrendsOptions,
  WatchOptions,
} from './answers/types.js';
export { type AthenaProgress, type FetchSize, type Progress, QueryError, type Row } from './engines/engine.js';
export { openArchive } from './open.js';
export type { Coverage } from './plan/coverage.js';

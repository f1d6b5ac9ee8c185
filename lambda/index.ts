export type { RunObserver, RunRequest } from './collect/context.js';
export { collect } from './collect/run.js';
export type { Mode, StartFrom } from './collect/settings.js';
export type { RunSummary } from './collect/summary.js';
export { RunFailure } from './collect/summary.js';
export type { AlertData } from './forward/destination.js';
export type { RouteDocument, RouteEntry, RoutesDocument } from './forward/routes/document.js';
export type { Checkpoint, NextPage, Pass, Unconfirmed, Unreplayed } from './log/checkpoint.js';
export type { Gap, GapReason } from './log/gap.js';
export type { Trigger } from './log/header.js';
export type {
  Archive,
  Change,
  CheckpointStore,
  Clock,
  EventSource,
  Expected,
  ListFailure,
  Listing,
  ListRequest,
  Page,
  Patience,
  Ports,
  StoredObject,
} from './log/ports.js';
export { RECORD_COLUMNS } from './model/columns.js';
export type { KubeEvent } from './model/event.js';
export { type EventRecord, type Origin, type Provenance, toRecord } from './model/record.js';
export type { Rules } from './rules/apply.js';
export { parseRules, type RuleEntry, type RulesDocument } from './rules/parse.js';

export type { Checkpoint, NextPage, Pass, Unconfirmed, Unreplayed } from './archive/checkpoint.js';
export { RECORD_COLUMNS } from './archive/columns.js';
export type { AlertData } from './archive/destination.js';
export type { KubeEvent } from './archive/event.js';
export type { Gap, GapReason } from './archive/gap.js';
export type { Trigger } from './archive/header.js';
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
} from './archive/ports.js';
export { type EventRecord, type Origin, type Provenance, toRecord } from './archive/record.js';
export type { RunObserver, RunRequest } from './collect/context.js';
export { collect } from './collect/run.js';
export type { Mode, StartFrom } from './collect/settings.js';
export type { RunSummary } from './collect/summary.js';
export { RunFailure } from './collect/summary.js';
export type { RouteDocument, RouteEntry, RoutesDocument } from './forward/routes/document.js';
export type { Rules } from './rules/apply.js';
export { parseRules, type RuleEntry, type RulesDocument } from './rules/parse.js';

export type { RuleEntry, RulesDocument } from '../lambda/rules/parse.js';
export { EventArchive } from './event-archive.js';
export { EventCollector } from './event-collector.js';
export type { ArchiveOptions, CollectorOptions, EventArchiveProps, EventCollectorProps } from './props.js';

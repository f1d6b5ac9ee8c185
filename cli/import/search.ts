import { LogbookError } from '../../lambda/errors.js';
import type { KubeEvent } from '../../lambda/model/event.js';
import { type Fields, isFields } from '../../lambda/settings.js';
import { MAX_DEPTH } from '../../lambda/yaml-limits.js';
import { asCoreEvent, withCoreNames } from './core-event.js';
import { isDeeperThan, isTooDense, TOO_DEEP, TOO_DENSE } from './input.js';
import { piecesOf } from './json-text.js';
import { holdsEarlierVersion, shapeOf, textResemblesEvent } from './shapes.js';

interface Search {
  events: KubeEvent[];
  /** A cluster with no Events gives one, and that is no fault. */
  hasEmptyList: boolean;
  hasAuditRecord: boolean;
  /** Of what looks like an Event and is in no form that can be read. */
  unreadCount: number;
  firstUnreadPath?: string;
  place: string;
  path: (string | number)[];
}

/** Shorter than any JSON or text that could tell of an Event. */
const SHORT_TEXT = 12;

/** Finds the Events anywhere in a value, and in strings that hold JSON. Throws for a part of one, and past a limit. */
export function search(value: unknown, place: string): Omit<Search, 'place' | 'path'> {
  const state: Search = { events: [], hasEmptyList: false, hasAuditRecord: false, unreadCount: 0, place, path: [] };
  if (isEmptyArray(value)) state.hasEmptyList = true;
  else visit(value, state);
  return state;
}

function isEmptyArray(value: unknown): boolean {
  return typeof value === 'string' ? /^\s*\[\s*\]\s*$/.test(value) : Array.isArray(value) && value.length === 0;
}

function visit(value: unknown, state: Search): void {
  if (state.path.length > MAX_DEPTH) throw new LogbookError(`${state.place}: ${TOO_DEEP}`);
  if (typeof value === 'string') visitText(value, state);
  else if (isFields(value)) visitObject(value, state);
  else if (Array.isArray(value)) for (const [index, item] of value.entries()) visitMember(index, item, state);
}

function visitMember(key: string | number, value: unknown, state: Search): void {
  state.path.push(key);
  visit(value, state);
  state.path.pop();
}

function visitText(text: string, state: Search): void {
  if (text.length < SHORT_TEXT) return;
  if (isTooDense(text)) throw new LogbookError(`${state.place}: ${TOO_DENSE}`);
  let plainText = '';
  for (const piece of piecesOf(text)) {
    if (piece.kind === 'value') visit(piece.value, state);
    else if (piece.kind === 'text') plainText += piece.text;
    else throw partOfEvent(state);
  }
  if (textResemblesEvent(plainText)) noteUnread(state);
}

function visitObject(object: Fields, state: Search): void {
  const fields = withCoreNames(object);
  const shape = shapeOf(fields);
  if (shape === 'audit record') state.hasAuditRecord = true;
  if (shape === 'empty list' && state.path.length === 0) state.hasEmptyList = true;

  if (shape === 'Event') addEvent(asCoreEvent(fields), state);
  else if (shape === 'like an Event') visitLookalike(object, state);
  else if (shape === 'wrapper' || shape === 'empty list') visitWrapper(object, state);
}

function addEvent(event: KubeEvent, state: Search): void {
  // No record keeps these, and they are most of what there is to check.
  if (event.metadata?.managedFields) event.metadata.managedFields = undefined;
  if (isDeeperThan(MAX_DEPTH, event)) throw new LogbookError(`${state.place}: ${TOO_DEEP}`);
  state.events.push(event);
}

/** A wrapper may copy some fields of the Event that it holds, as our own records do. */
function visitLookalike(object: Fields, state: Search): void {
  const { events, unreadCount } = state;
  const eventsBefore = events.length;
  visitWrapper(object, state);
  if (events.length === eventsBefore && state.unreadCount === unreadCount) noteUnread(state);
}

function visitWrapper(object: Fields, state: Search): void {
  const { events } = state;
  const start = events.length;
  // In our own records the other fields are copies, and `message` may quote any JSON.
  if (typeof object.raw === 'string') visitMember('raw', object.raw, state);
  if (events.length > start) return;

  let holders = 0;
  for (const key of textsFirst(object)) {
    const eventsBefore = events.length;
    if (key !== 'raw' || typeof object.raw !== 'string') visitMember(key, object[key], state);
    if (events.length > eventsBefore) holders += 1;
  }
  if (holders > 1) for (const event of withoutCopies(events.splice(start))) events.push(event);
}

/** Log shippers keep a line both as text and parsed. The text is as the exporter wrote it, so that one is kept. */
function textsFirst(object: Fields): string[] {
  const keys = Object.keys(object).filter((key) => !holdsEarlierVersion(key));
  const isText = (key: string): boolean => typeof object[key] === 'string';
  return [...keys.filter(isText), ...keys.filter((key) => !isText(key))];
}

function withoutCopies(events: KubeEvent[]): Iterable<KubeEvent> {
  const firsts = new Map<string, KubeEvent>();
  for (const event of events) {
    const content = JSON.stringify(event, (_, value) => (isFields(value) ? Object.entries(value).sort(byKey) : value));
    if (!firsts.has(content)) firsts.set(content, event);
  }
  return firsts.values();
}

function byKey([a]: [string, unknown], [b]: [string, unknown]): number {
  return a < b ? -1 : 1;
}

function noteUnread(state: Search): void {
  state.unreadCount += 1;
  state.firstUnreadPath ??= pathOf(state);
}

function partOfEvent(state: Search): LogbookError {
  const holder = pathOf(state) || 'it';
  return new LogbookError(
    `${state.place}: ${holder} holds only a part of an Event. Copy the file again, or join or remove the parts.`,
  );
}

function pathOf({ path }: Search): string {
  return path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key.slice(0, 60)}`)).join('');
}

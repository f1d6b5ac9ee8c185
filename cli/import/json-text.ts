// Finds and parses the JSON in a piece of text.
import { MIB } from '../../lambda/sizes.js';
import { hasBarePartOfEvent, hasPartOfEvent, mayTellOfEvent } from './shapes.js';

/** What text does to JSON that is open. It is broken if it ends within a string, which JSON does not allow. */
export type End = { kind: 'closed'; at: number } | { kind: 'open' } | { kind: 'broken' };

/** JSON, text around it, or what is left of an Event that was cut. */
export type Piece = { kind: 'value'; value: unknown } | { kind: 'text'; text: string } | { kind: 'part of an Event' };

/** From this length, JSON with no word of an Event is not worth the memory that parsing takes. */
const LONG_TEXT = 16 * MIB;

/** An object, or a quoted string that starts with one, as in logfmt. */
const START_OF_JSON = /\{\s*"|"\{\\"/g;

export function parseJson(text: string): unknown {
  return text.length > LONG_TEXT && !mayTellOfEvent(text) ? null : JSON.parse(text);
}

/** Undefined unless all of the text is one object or list. */
export function parseWhole(text: string): unknown {
  const trimmed = text.trim();
  const brackets = `${trimmed.at(0)}${trimmed.at(-1)}`;
  return brackets === '{}' || brackets === '[]' ? tryParse(trimmed) : undefined;
}

/** The pieces of a log's line or of a string, which may have a prefix, a suffix, and any number of values. */
export function* piecesOf(text: string): Generator<Piece> {
  const whole = parseWhole(text);
  if (whole !== undefined) return yield { kind: 'value', value: whole };

  let at = 0;
  for (let start = startOfJson(text, at); start >= 0; start = startOfJson(text, at)) {
    const before = text.slice(at, start);
    // Most lines of a log are a prefix and one value, which spares looking for its end.
    const last = at === 0 ? parseWhole(text.slice(start)) : undefined;
    at = last === undefined ? endOfJson(text, start) : text.length;
    yield asText(before);
    yield asJson(text.slice(start, at), before, last);
  }
  if (at < text.length) yield asText(text.slice(at));
}

function asText(text: string): Piece {
  return hasBarePartOfEvent(text) ? { kind: 'part of an Event' } : { kind: 'text', text };
}

function asJson(json: string, before: string, parsed: unknown): Piece {
  // After a key it is a member of an object whose start is lost, and may be an `old_event`.
  const value = before.endsWith('":') ? undefined : (parsed ?? tryParse(json));
  if (value !== undefined) return { kind: 'value', value };
  return hasPartOfEvent(json) ? { kind: 'part of an Event' } : { kind: 'text', text: json };
}

function startOfJson(text: string, from: number): number {
  START_OF_JSON.lastIndex = from;
  return START_OF_JSON.exec(text)?.index ?? -1;
}

/** The end of the text, if the JSON does not close before it. */
function endOfJson(text: string, start: number): number {
  if (text[start] === '"') return Math.min(closingQuote(text, start) + 1, text.length);
  const end = findEnd(text, start, { depth: 0 });
  return end.kind === 'closed' ? end.at : text.length;
}

/** Keeps `open.depth` in step with the brackets that it passes. */
export function findEnd(text: string, from: number, open: { depth: number }): End {
  for (let at = from; at < text.length; at++) {
    const char = text[at];
    if (char === '"') {
      at = closingQuote(text, at);
      if (at === text.length) return { kind: 'broken' };
    } else if (char === '{' || char === '[') {
      open.depth += 1;
    } else if (char === '}' || char === ']') {
      open.depth -= 1;
      if (open.depth === 0) return { kind: 'closed', at: at + 1 };
    }
  }
  return { kind: 'open' };
}

/** The length of the text, if there is none. */
function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - backslashes - 1] === '\\') backslashes += 1;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

function tryParse(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

// A message's shape is its text with the ids, addresses and numbers masked.

import { sqlText } from './sql.js';
import { GENERATED } from './workload.js';

/** The message of such an Event is that of its latest occurrence alone. */
export const COMBINED = '(combined from similar events)';

/** It bounds the work, and a longer message has said what it is by then. */
const MAX_LENGTH = 400;

const WORD = '[A-Za-z0-9_.:/@%=+-]*';
const VARYING = `${WORD}(?:[0-9]|-${GENERATED}{5}\\b)${WORD}`;
const VARYING_WORD = new RegExp(`(?<!${WORD.slice(0, -1)})${VARYING}`, 'g');

/** A probe that gets a 4xx is set up wrongly, which is other trouble than a 5xx. So that digit is spelt out. */
const CLIENT_ERROR = ['statuscode: 4', 'statuscode: client error 4'] as const;

export function shapeOf(message = ''): string {
  return message
    .replace(`${COMBINED}: `, '')
    .replaceAll(...CLIENT_ERROR)
    .slice(0, MAX_LENGTH)
    .replace(VARYING_WORD, '#');
}

/** In SQL, to keep an answer short. Pass an example of each to `shapeOf`. */
export const SHAPE = `array_join(regexp_split(
  substr(replace(replace(coalesce(message, ''), ${sqlText(`${COMBINED}: `)}, ''), ${CLIENT_ERROR.map(sqlText)}),
    1, ${MAX_LENGTH}), ${sqlText(VARYING)}), '#')`;

/** Such as `Error: ImagePullBackOff`, which only says that an earlier failure still holds. */
export function isVague(message = ''): boolean {
  return /^(Error: \w+)?$/.test(message.trim());
}

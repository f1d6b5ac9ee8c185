// kubectl's label selectors, as SQL on the column `labels`.

import * as z from 'zod';
import { EVENT_KEY } from '../../lambda/model/identity.js';
import { sqlList, sqlText } from '../../lambda/model/sql.js';

const KEY = String.raw`(?:[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?/)?[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?`;
const VALUE = /^(?:[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)?$/;
const EXISTS = new RegExp(`^(!?) *(${KEY})$`);
const COMPARES = new RegExp(`^(${KEY}) *(==|!=|=|<|>) *(.*)$`);
const AMONG = new RegExp(`^(${KEY}) +(in|notin) *\\((.*)\\)$`);

const RULE = "must be a label selector as for kubectl, such as team=shop,tier!=test or 'team in (shop,pay),!canary'";

export interface Requirement {
  key: string;
  operator: 'exists' | '!' | 'in' | 'notin' | '<' | '>';
  values: string[];
}

/** All its requirements must hold. */
export type Selector = Requirement[];

export const selectorText = z
  .string(RULE)
  .max(4096, RULE)
  .refine((text) => parseSelector(text) !== undefined, RULE);

/** Undefined for what kubectl would refuse. */
export function parseSelector(text: string): Selector | undefined {
  if (text.trim() === '') return [];
  // A comma within parentheses is between values.
  const requirements = text.split(/,(?![^(]*\))/).map((it) => parseRequirement(it.replace(/\s/g, ' ').trim()));
  return requirements.every((it) => it !== undefined) ? requirements : undefined;
}

function parseRequirement(text: string): Requirement | undefined {
  const [, not, bareKey] = EXISTS.exec(text) ?? [];
  if (bareKey !== undefined) return { key: bareKey, operator: not ? '!' : 'exists', values: [] };

  const [, key, sign, rest = ''] = COMPARES.exec(text) ?? AMONG.exec(text) ?? [];
  if (key === undefined) return undefined;
  if (sign === '<' || sign === '>')
    return /^\d{1,18}$/.test(rest) ? { key, operator: sign, values: [rest] } : undefined;
  const values = rest.split(',').map((it) => it.trim());
  if (!values.every((it) => VALUE.test(it))) return undefined;
  return { key, operator: sign === '!=' || sign === 'notin' ? 'notin' : 'in', values };
}

export function sqlLabel(key: string): string {
  return `json_extract_scalar(labels, ${sqlText(`$["${key}"]`)})`;
}

function sqlRequirement({ key, operator, values }: Requirement): string {
  const label = sqlLabel(key);
  if (operator === 'exists') return `${label} IS NOT NULL`;
  if (operator === '!') return `${label} IS NULL`;
  if (operator === 'in') return `coalesce(${label} IN ${sqlList(values)}, false)`;
  if (operator === 'notin') return `coalesce(${label} NOT IN ${sqlList(values)}, true)`;
  return `coalesce(TRY_CAST(regexp_extract(${label}, '^[0-9]+$') AS bigint) ${operator} ${values[0]}, false)`;
}

/**
 * A condition on a record. A version that has no labels, say because its Pod was gone by then, goes by the other
 * versions of its Event in `records`. With none, it is an object with no labels.
 */
export function sqlSelected(selector: Selector, records: string): string {
  if (selector.length === 0) return 'true';
  const matches = selector.map(sqlRequirement).join(' AND ');
  const eventsWhere = (condition: string): string =>
    `(SELECT ${EVENT_KEY} FROM ${records} WHERE labels IS NOT NULL AND ${condition})`;
  const matchesNoLabels = selector.every(({ operator }) => operator === '!' || operator === 'notin');
  const byOtherVersions = matchesNoLabels
    ? `${EVENT_KEY} NOT IN ${eventsWhere(`NOT (${matches})`)}`
    : `${EVENT_KEY} IN ${eventsWhere(matches)}`;
  return `(labels IS NOT NULL AND ${matches} OR labels IS NULL AND ${byOtherVersions})`;
}

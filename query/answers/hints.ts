// Why an answer is empty, where the cause is a value and not a quiet cluster.

import { USUAL_TYPES } from '../../lambda/model/event.js';
import { sqlList, sqlText } from '../../lambda/model/sql.js';
import { closestName } from '../../lambda/settings.js';
import type { AskAll } from '../engines/engine.js';
import { HISTORY } from '../engines/tables.js';
import type { Hint } from '../types.js';
import type { Filters } from './filters.js';
import { isAboutNode, parseSubject, sqlAbout, USUAL_KINDS } from './object-filter.js';

const WILDCARD = /[*?%]/;
const REGEX_SYNTAX = /[*|^$]|\.\+/;

export async function hintsForFilters(ask: AskAll, filters: Filters): Promise<Hint[]> {
  const { namespace, for: subject, types, reasons, grep } = filters;
  const hints: Hint[] = [];
  if (namespace) {
    const known = await valuesOf(ask, 'namespace');
    const absent = [namespace].flat().filter((it) => !known.includes(it));
    hints.push(...absent.map((value) => noSuch('namespace', 'namespace', value, known)));
  }
  if (subject) hints.push(...(await hintsForSubject(ask, subject)));
  if (types) hints.push(...inAnyCase('types', 'type', types, [...USUAL_TYPES, ...(await valuesOf(ask, 'type'))]));
  if (reasons) hints.push(...inAnyCase('reasons', 'reason', reasons, await valuesOf(ask, 'reason')));
  if (grep && REGEX_SYNTAX.test(grep)) {
    hints.push({ option: 'grep', value: grep, message: `"${grep}" is looked for as plain text, not as a pattern.` });
  }
  return hints;
}

export async function hintsForLike(ask: AskAll, column: string, like: string): Promise<Hint[]> {
  if (/[*?]/.test(like)) {
    const suggestion = like.replace(/\.?\*/g, '%').replaceAll('?', '_');
    const message = `a pattern has % for any text, and _ for one character. Did you mean ${suggestion}?`;
    return [{ option: 'like', value: like, suggestion, message }];
  }
  if (like.includes('%')) return [];
  const known = await valuesOf(ask, column);
  return known.includes(like) ? [] : [noSuch('like', column, like, known)];
}

async function hintsForSubject(ask: AskAll, subject: string): Promise<Hint[]> {
  const { kinds, name } = parseSubject(subject);
  const about = (hint: Hint): Hint[] => [{ ...hint, value: subject }];
  if (isAboutNode(subject)) {
    const rows = await ask(`SELECT DISTINCT node FROM ${HISTORY} WHERE node IS NOT NULL ORDER BY 1`);
    const nodes = rows.map(({ node }) => String(node));
    return nodes.includes(name) ? [] : about(noSuch('for', 'node', name, nodes));
  }
  const matches = await ask(`SELECT name FROM events WHERE ${sqlAbout(subject)} LIMIT 1`);
  if (matches.length > 0) return [];
  if (kinds.includes('namespace')) return about(noSuch('for', 'namespace', name, await valuesOf(ask, 'namespace')));

  const knownKinds = (await valuesOf(ask, 'kind')).map((it) => it.toLowerCase());
  if (!kinds.some((it) => USUAL_KINDS.includes(it) || knownKinds.includes(it))) {
    return about(noSuch('for', 'kind', subject.slice(0, subject.indexOf('/')), [...knownKinds, ...USUAL_KINDS]));
  }
  const others = await valuesOf(ask, 'kind', `workload = ${sqlText(name)}`);
  if (others.length > 0) {
    const suggestion = `workload/${name}`;
    const message = `"${name}" has Events as: ${others.join(', ')}. For all of them, ask for ${suggestion}.`;
    return [{ option: 'for', value: subject, suggestion, message }];
  }
  const [workload] = await valuesOf(ask, 'workload', `name = ${sqlText(name)}`);
  if (workload !== undefined) {
    const suggestion = `workload/${workload}`;
    const message = `"${name}" belongs to the workload ${workload}. For all of it, ask for ${suggestion}.`;
    return [{ option: 'for', value: subject, suggestion, message }];
  }
  const names = await valuesOf(ask, 'name', `lower(kind) IN ${sqlList(kinds)}`);
  return about(noSuch('for', 'name', name, [...names, ...(await valuesOf(ask, 'workload'))]));
}

function inAnyCase(option: Hint['option'], noun: string, values: readonly string[], known: string[]): Hint[] {
  const lowered = new Set(known.map((it) => it.toLowerCase()));
  return values.filter((it) => !lowered.has(it.toLowerCase())).map((value) => noSuch(option, noun, value, known));
}

function noSuch(option: Hint['option'], noun: string, value: string, known: string[]): Hint {
  const start = value.replace(/[*?%].*/s, '').toLowerCase();
  const longer = start === '' ? undefined : known.find((it) => it.toLowerCase().startsWith(start));
  const suggestion = closestName(value, known) ?? longer;
  const sentences = [
    `no Event in the range has the ${noun} "${value}".`,
    WILDCARD.test(value) && 'It takes no wildcard.',
    suggestion && `Did you mean ${suggestion}?`,
  ];
  return { option, value, suggestion, message: sentences.filter(Boolean).join(' ') };
}

async function valuesOf(ask: AskAll, column: string, where = 'true'): Promise<string[]> {
  const rows = await ask(`SELECT DISTINCT ${column} FROM events WHERE ${column} IS NOT NULL AND ${where} ORDER BY 1`);
  return rows.map((row) => String(row[column]));
}

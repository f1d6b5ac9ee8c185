// Why an answer is empty, where the cause is a value and not a quiet cluster.

import { USUAL_TYPES } from '../../lambda/model/event.js';
import { EVENT_IDENTITY } from '../../lambda/model/identity.js';
import { LOOK_BACK_DAYS } from '../../lambda/model/node.js';
import { sqlList, sqlText } from '../../lambda/model/sql.js';
import { closestName } from '../../lambda/settings.js';
import { counted, formatCount } from '../../lambda/text.js';
import type { AskAll } from '../engines/engine.js';
import { type Selector, sqlLabel } from '../engines/selector.js';
import { HISTORY, WIDER_EVENTS } from '../engines/tables.js';
import { type Range, sqlInRange } from '../plan/range.js';
import type { Filters } from './filters.js';
import { isAboutNode, parseObjectName, sqlAbout, USUAL_KINDS } from './object-filter.js';
import { unplacedStatement } from './statements.js';
import type { Hint, Note, PodName } from './types.js';

const WILDCARD = /[*?%]/;
const REGEX_SYNTAX = /[*|^$]|\.\+/;

/** By name: the values that a column, or other SQL, has in the range. */
type Known = Record<string, string[] | undefined>;

export async function hintsForFilters(ask: AskAll, filters: Filters): Promise<Hint[]> {
  const { namespace, for: subject, types, reasons, grep } = filters;
  const known = await valuesOf(ask, {
    ...(namespace && { namespace: 'namespace' }),
    ...(types && { type: 'type' }),
    ...(reasons && { reason: 'reason' }),
    ...(subject && !isAboutNode(subject) && cluesTo(subject)),
  });
  const absent = [namespace ?? []].flat().filter((it) => !known.namespace?.includes(it));
  const hints = absent.map((value) => noSuch('namespace', 'namespace', value, known.namespace));
  if (subject) hints.push(...hintsForSubject(subject, isAboutNode(subject) ? await nodesOf(ask) : known));
  if (types) hints.push(...inAnyCase('types', 'type', types, [...USUAL_TYPES, ...(known.type ?? [])]));
  if (reasons) hints.push(...inAnyCase('reasons', 'reason', reasons, known.reason));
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
  const { known = [] } = await valuesOf(ask, { known: column });
  return known.includes(like) ? [] : [noSuch('like', column, like, known)];
}

function cluesTo(subject: string): Record<string, string> {
  const { kinds, name } = parseObjectName(subject);
  return {
    ...{ namespace: 'namespace', kind: 'kind', workload: 'workload' },
    match: `CASE WHEN ${sqlAbout(subject)} THEN 'yes' END`,
    kindOfWorkload: `CASE WHEN workload = ${sqlText(name)} THEN kind END`,
    workloadOfName: `CASE WHEN name = ${sqlText(name)} THEN workload END`,
    nameOfKind: `CASE WHEN lower(kind) IN ${sqlList(kinds)} THEN name END`,
  };
}

async function nodesOf(ask: AskAll): Promise<Known> {
  const rows = await ask({
    sql: `SELECT DISTINCT node FROM ${HISTORY} WHERE node IS NOT NULL ORDER BY 1`,
    history: true,
  });
  return { node: rows.map(({ node }) => String(node)) };
}

function hintsForSubject(subject: string, known: Known): Hint[] {
  const { kinds, name } = parseObjectName(subject);
  const about = (hint: Hint): Hint[] => [{ ...hint, value: subject }];
  if (known.node) return known.node.includes(name) ? [] : about(noSuch('for', 'node', name, known.node));
  if (known.match) return [];
  if (kinds.includes('namespace')) return about(noSuch('for', 'namespace', name, known.namespace));

  const knownKinds = (known.kind ?? []).map((it) => it.toLowerCase());
  if (!kinds.some((it) => USUAL_KINDS.includes(it) || knownKinds.includes(it))) {
    return about(noSuch('for', 'kind', subject.slice(0, subject.indexOf('/')), [...knownKinds, ...USUAL_KINDS]));
  }
  const askFor = (workload: string, why: string): Hint[] => {
    const suggestion = `workload/${workload}`;
    return [{ option: 'for', value: subject, suggestion, message: `"${name}" ${why}, ask for ${suggestion}.` }];
  };
  const { kindOfWorkload, workloadOfName: [workload] = [], nameOfKind = [] } = known;
  if (kindOfWorkload) return askFor(name, `has Events as: ${kindOfWorkload.join(', ')}. For all of them`);
  if (workload !== undefined) return askFor(workload, `belongs to the workload ${workload}. For all of it`);
  return about(noSuch('for', 'name', name, [...nameOfKind, ...(known.workload ?? [])]));
}

function inAnyCase(option: Hint['option'], noun: string, values: readonly string[], known: string[] = []): Hint[] {
  const lowered = new Set(known.map((it) => it.toLowerCase()));
  return values.filter((it) => !lowered.has(it.toLowerCase())).map((value) => noSuch(option, noun, value, known));
}

function noSuch(option: Hint['option'], noun: string, value: string, known: string[] = []): Hint {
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

/** One statement gives them all, since Athena bills each. A name that has no value is left out. */
async function valuesOf(ask: AskAll, columns: Record<string, string>): Promise<Known> {
  const names = Object.keys(columns);
  if (names.length === 0) return {};
  const aliases = names.map((_, index) => `value_${index}`);
  const values = Object.values(columns).map((sql, index) => `${sql} AS ${aliases[index]}`);
  const rows = await ask({
    sql: `SELECT ${aliases} FROM (SELECT ${values} FROM events) AS named
      GROUP BY GROUPING SETS (${aliases.map((it) => `(${it})`)}) ORDER BY ${aliases}`,
  });
  const found = names.map((name, index) => [name, rows.flatMap((row) => row[`value_${index}`] ?? [])] as const);
  return Object.fromEntries(found.filter(([, own]) => own.length > 0)) as Known;
}

const MAX_NAMED = 5;

/** For a question about a node. A story that may lack a Pod must not pass for a whole one. */
export async function unplacedPods(ask: AskAll, filters: Filters): Promise<Note[]> {
  const pods = (await ask(unplacedStatement(filters))) as PodName[];
  if (pods.length === 0) return [];
  const names = pods.slice(0, MAX_NAMED).map(({ namespace, name }) => [namespace ?? [], name ?? []].flat().join('/'));
  const more = pods.length > MAX_NAMED ? ` and ${formatCount(pods.length - MAX_NAMED)} more` : '';
  const message =
    `${counted(pods.length, 'Pod')} could not be placed on a node, so Events may be missing: ${names.join(', ')}${more}. ` +
    `No Event of the range, or of the ${LOOK_BACK_DAYS} days before it, names the node. An earlier start looks further back.`;
  return [{ type: 'unplaced-pods', message, pods }];
}

/** What a selector cannot tell. An Event whose labels were never stored must not pass for another team's. */
export async function aboutUnlabelled(ask: AskAll, selector: Selector, range: Range): Promise<string[]> {
  if (selector.length === 0) return [];
  const keys = [...new Set(selector.map(({ key }) => key))];
  const sql = `
    SELECT count(*) AS events, count(CASE WHEN known = 0 THEN 1 END) AS unknown,
      ${keys.map((_, index) => `max(with_${index}) AS with_${index}`).join(', ')}
    FROM (
      SELECT count(coalesce(labels, owner_kind)) AS known,
        ${keys.map((key, index) => `count(${sqlLabel(key)}) AS with_${index}`).join(', ')}
      FROM ${WIDER_EVENTS} WHERE ${sqlInRange(range, WIDER_EVENTS)} GROUP BY ${EVENT_IDENTITY}
    ) AS each_event`;
  const [counts = {}] = await ask({ sql, wider: true });

  const absent = keys.filter((_, index) => counts[`with_${index}`] === 0);
  const warnings = absent.map(
    (key) => `no Event in the range has the label "${key}". Only those that --labels names can be selected.`,
  );
  if (absent.length === keys.length || counts.unknown === 0) return warnings;
  const share = `${formatCount(Number(counts.unknown))} of the range's ${counted(Number(counts.events), 'Event')}`;
  return [...warnings, `the labels of ${share} are unknown, so the selector takes them to have none.`];
}

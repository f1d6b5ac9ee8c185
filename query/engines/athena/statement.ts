// Athena has no views of a reader's own, so each statement begins by defining the tables that it names.

import { QueryError } from '../engine.js';
import { mentions, type TableDefinition } from '../tables.js';

const BLANK = String.raw`(?:\s|--[^\n]*(?:\n|$)|/\*(?:[^*]|\*(?!/))*\*/)*`;
const OWN_WITH = new RegExp(String.raw`^(${BLANK})(WITH\b(?:\s+RECURSIVE\b)?)`, 'i');
const IS_QUERY = new RegExp(String.raw`^${BLANK}(?:\(|(?:SELECT|WITH|VALUES|TABLE)\b)`, 'i');

const TEXT_OR_NAME = /'[^']*'|--[^\n]*|\/\*[\s\S]*?\*\/|("[^"]*")/g;

/** The SQL less its strings and comments, in which a table's name is only text. */
export function codeIn(sql: string): string {
  return sql.replace(TEXT_OR_NAME, (_, quotedName?: string) => quotedName ?? ' ');
}

/** Athena's limit, in bytes. */
const MAX_STATEMENT = 262_144;

export interface Statement {
  text: string;
  /** Gives the places in one of Athena's messages as they are in the SQL that was asked. */
  relocate(message: string): string;
}

export function toStatement(sql: string, tables: TableDefinition[]): Statement {
  if (!IS_QUERY.test(sql)) throw new QueryError('on Athena, only a query runs: begin with SELECT or WITH.');
  const used: TableDefinition[] = [];
  for (const table of tables.toReversed()) {
    if ([sql, ...used.map((it) => it.sql)].some((text) => mentions(text, table.name))) used.unshift(table);
  }
  const body = sql.replace(/;\s*$/, '');
  if (used.length === 0) return { text: body, relocate: (message) => message };

  // A query has one WITH. Its own list goes on after ours, with every character in its place.
  const keywords = OWN_WITH.exec(body)?.[2];
  const rest = body.replace(OWN_WITH, (_, blank: string, words: string) => blank + words.replace(/\S/g, ' '));
  const definitions = used.map(({ name, sql }) => `${name} AS (${sql})`).join(',\n');
  const prefix = `${keywords ?? 'WITH'} ${definitions}${keywords ? ',' : ''}\n`;
  if (Buffer.byteLength(prefix + rest) > MAX_STATEMENT) {
    throw new QueryError(
      'with its tables, the statement is longer than Athena takes. Ask about fewer clusters or days.',
    );
  }
  const added = prefix.split('\n').length - 1;
  return {
    text: prefix + rest,
    relocate: (message) =>
      message.replace(/\bline (\d+):/, (place, line: string) =>
        Number(line) > added ? `line ${Number(line) - added}:` : place,
      ),
  };
}

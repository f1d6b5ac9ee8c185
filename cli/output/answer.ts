import { once } from 'node:events';
import { stringify } from 'csv-stringify/sync';
import { printable } from '../../lambda/text.js';
import type { Row } from '../../query/engines/engine.js';
import { asJson, clearProgress } from '../terminal.js';
import { Columns } from './columns.js';

/** Rows are printed so many at a time. A table takes more, since its columns are as wide as the rows so far need. */
const BLOCK_ROWS = 128;
const TABLE_BLOCK_ROWS = 2048;

export type Format = 'table' | 'json' | 'ndjson' | 'csv';

/** How a table for people shows a row, where that is not column by column. */
export interface Layout {
  headings: string[];
  cells(row: Row): string[];
  paint?(line: string, row: Row): string;
}

/** Prints each block to stdout as it comes, and gives the number of rows. */
export async function printBlocks(
  columns: string[],
  blocks: AsyncIterable<Row[]>,
  format: Format,
  layout?: Layout,
): Promise<number> {
  const table = layout ?? { headings: columns, cells: (row: Row) => columns.map((name) => asText(row[name])) };
  const aligned = new Columns();
  const encoders: Record<Format, (rows: Row[], isFirst: boolean) => string> = {
    table(rows, isFirst) {
      const [headings, ...lines] = aligned.format([table.headings, ...rows.map(table.cells)]);
      const painted = lines.map((line, index) => layout?.paint?.(line, rows[index] as Row) ?? line);
      return `${[...(isFirst ? [headings] : []), ...painted].join('\n')}\n`;
    },
    json: (rows, isFirst) => (isFirst ? '[\n' : ',\n') + rows.map(asJson).join(',\n'),
    ndjson: (rows) => `${rows.map(asJson).join('\n')}\n`,
    csv: (rows) => asCsv(rows.map((row) => columns.map((name) => row[name]))),
  };

  let count = 0;
  if (format === 'csv') await write(asCsv([columns]));
  for await (const rows of blocks) {
    await write(encoders[format](rows, count === 0));
    count += rows.length;
  }
  if (format === 'json') await write(count === 0 ? '[]\n' : '\n]\n');
  return count;
}

export async function* inBlocks(rows: AsyncIterable<Row>, format: Format): AsyncGenerator<Row[]> {
  let block: Row[] = [];
  for await (const row of rows) {
    block.push(row);
    if (block.length < (format === 'table' ? TABLE_BLOCK_ROWS : BLOCK_ROWS)) continue;
    yield block;
    block = [];
  }
  if (block.length > 0) yield block;
}

export function asText(value: unknown): string {
  return typeof value === 'object' && value !== null ? JSON.stringify(value) : String(value ?? '');
}

/** A quoted cell may hold a line break. Other controls are spelt out, and what a spreadsheet would run gets a `'`. */
function asCsv(rows: unknown[][]): string {
  const cell = (value: unknown): unknown =>
    typeof value === 'number'
      ? value
      : asText(value)
          .replace(/[^\n]+/g, printable)
          .replace(/^\s*[=+\-@＝＋－＠]/, "'$&");
  return stringify(
    rows.map((row) => row.map(cell)),
    { quoted_match: /[;\n]/ },
  );
}

async function write(text: string): Promise<void> {
  clearProgress();
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

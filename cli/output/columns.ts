import stringWidth from 'string-width';
import { printable } from '../../lambda/text.js';

/** One long cell must not push every other row's columns off the screen. It runs over instead. */
const MAX_WIDTH = 100;

interface Cell {
  text: string;
  width: number;
}

/** Aligns rows as kubectl does. Widths carry over from one call to the next, so a long table can come in blocks. */
export class Columns {
  readonly #widths: number[] = [];

  format(rows: readonly (readonly string[])[]): string[] {
    const measured = rows.map((row) => row.map(printable).map(measure));
    for (const row of measured) {
      for (const [column, { width }] of row.entries()) {
        if (width <= MAX_WIDTH) this.#widths[column] = Math.max(this.#widths[column] ?? 0, width);
      }
    }
    const pad = ({ text, width }: Cell, column: number): string =>
      text + ' '.repeat(Math.max(0, (this.#widths[column] ?? 0) - width));
    return measured.map((row) => row.map(pad).join('   ').trimEnd());
  }
}

/** Nothing follows the last cell, so its width does not matter. */
function measure(text: string, column: number, row: readonly string[]): Cell {
  if (column === row.length - 1) return { text, width: 0 };
  const isAscii = /^[ -~]*$/.test(text);
  return { text, width: isAscii ? text.length : stringWidth(text) };
}

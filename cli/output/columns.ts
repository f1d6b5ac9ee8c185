import stringWidth from 'string-width';
import { printable } from '../../lambda/text.js';

/** One long cell must not push every other row's columns off the screen. It runs over instead. */
const MAX_WIDTH = 100;

/** Aligns rows as kubectl does. Widths carry over from one call to the next, so a long table can come in blocks. */
export class Columns {
  readonly #widths: number[] = [];

  format(rows: readonly (readonly string[])[]): string[] {
    const widths = this.#widths;
    const measure = (text: string, column: number, row: readonly string[]): { text: string; width: number } => {
      const width = column === row.length - 1 ? 0 : /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
      if (width <= MAX_WIDTH) widths[column] = Math.max(widths[column] ?? 0, width);
      return { text, width };
    };
    return rows
      .map((row) => row.map(printable).map(measure))
      .map((row) => row.map(({ text, width }, column) => text + ' '.repeat(Math.max(0, (widths[column] ?? 0) - width))))
      .map((cells) => cells.join('   ').trimEnd());
  }
}

// Trends for people: a line for each group, with what rose most first.

import { formatCount } from '../../lambda/text.js';
import { MIN_COVERED } from '../../query/answers/trends.js';
import type { Series, Trends } from '../../query/answers/types.js';
import { Columns } from './columns.js';
import { code } from './summary-markdown.js';

const BARS = '▁▂▃▄▅▆▇█';
const MISSING = '·';
const NONE = '<none>';

/** Only a period with no occurrence gets the lowest bar. One that is mostly missing shows only if it is a peak already. */
function sparkline({ occurrences, covered }: Series): string {
  const rates = covered.map((share, at) => (occurrences[at] ?? 0) / (share >= MIN_COVERED ? share : 1));
  const peak = Math.max(...rates);
  const barOf = (rate: number, at: number): string | undefined =>
    (covered[at] ?? 0) < MIN_COVERED && rate < peak ? MISSING : BARS[Math.ceil((rate / peak) * (BARS.length - 1))];
  return rates.map(barOf).join('');
}

function changeOf({ latest, earlier }: Series): string {
  if (latest === null || earlier === null) return '?';
  if (earlier === 0) return latest > 0 ? 'new' : '-';
  const percent = Math.round((latest / earlier - 1) * 100);
  return `${percent > 0 ? '+' : ''}${formatCount(percent)}%`;
}

function figuresOf(series: Series): string[] {
  const shown = (count: number | null): string =>
    count === null ? '?' : count < 10 ? String(count) : formatCount(Math.round(count));
  return [sparkline(series), formatCount(series.total), shown(series.latest), shown(series.earlier), changeOf(series)];
}

const FIGURES = ['trend', 'total', 'latest', 'earlier', 'change'];

function legendOf({ per, periods, covered }: Trends): string[] {
  const latest = periods.findLast((_, at) => (covered[at] ?? 0) >= MIN_COVERED);
  return [
    `A bar is a ${per} in UTC, from ${periods[0]} to ${periods.at(-1)}. ${MISSING} is one that is mostly missing, or outside the range.`,
    `Latest is the last ${per} with a bar${latest ? ` (${latest})` : ''}, and earlier the mean before it. Each is scaled to a whole ${per}.`,
  ];
}

export function trendsTable(trends: Trends, by: string[]): string {
  const headings = [...by, ...FIGURES].map((it) => it.toUpperCase());
  const rows = trends.series.map((it) => [...by.map((name) => it.group[name] ?? NONE), ...figuresOf(it)]);
  return [...new Columns().format([headings, ...rows]), '', ...legendOf(trends)].join('\n');
}

/** In a table's cell, not even a code span keeps a `|` as text in every renderer, so it is spelt out. */
export function trendsMarkdown(trends: Trends, by: string[], caveats: string[]): string {
  const cell = (text: string | null = null): string => code((text ?? NONE).replaceAll('|', '\\u007c'));
  const rows = [
    [...by.map(cell), ...FIGURES],
    [...by.map(() => '---'), '---', ...FIGURES.slice(1).map(() => '---:')],
    ...trends.series.map((it) => [...by.map((name) => cell(it.group[name])), ...figuresOf(it)]),
  ];
  const table = rows.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
  return [table, legendOf(trends).join(' '), ...caveats.map((it) => `- ${code(it)}`)].join('\n\n');
}

// Writes the tables that the manual takes from the code, between <!-- generated: name --> and <!-- end -->, and the
// Grafana dashboard.
import { readFileSync, writeFileSync } from 'node:fs';
import { SAVED_QUERIES } from '../lambda/catalog/saved-queries.js';
import { COUNTING_COLUMNS, DERIVED_COLUMNS, GAPS, TIMING_COLUMNS } from '../lambda/catalog/views.js';
import { type Column, RECORD_COLUMNS } from '../lambda/model/columns.js';
import { DASHBOARD } from './grafana.js';

const PAGE = 'docs/querying.md';

const table = (headings: string[], rows: string[][]): string =>
  [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

const columns = (list: readonly Column[]): string =>
  table(
    ['Column', 'Type', 'Value'],
    list.map(({ name, type, about }) => [`\`${name}\``, type, about]),
  );

const TABLES: Record<string, string> = {
  queries: table(
    ['Name', 'Shows'],
    SAVED_QUERIES.map(({ name, about }) => [`\`${name}\``, about]),
  ),
  record: columns(RECORD_COLUMNS),
  derived: columns([...DERIVED_COLUMNS, ...COUNTING_COLUMNS]),
  timing: columns(TIMING_COLUMNS),
  gaps: columns(GAPS.columns),
};

const page = readFileSync(PAGE, 'utf8').replace(
  /(<!-- generated: (\w+) -->\n).*?(<!-- end -->)/gs,
  (_, start: string, name: string, end: string) => `${start}\n${TABLES[name]}\n\n${end}`,
);
if (process.argv.includes('--print')) process.stdout.write(page);
else {
  writeFileSync(PAGE, page);
  writeFileSync('examples/grafana-dashboard.json', `${JSON.stringify(DASHBOARD, null, 2)}\n`);
}

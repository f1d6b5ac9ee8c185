import { readdirSync, readFileSync } from 'node:fs';

export const PAGES = [
  'README.md',
  ...readdirSync('docs').flatMap((file) => (file.endsWith('.md') ? `docs/${file}` : [])),
];

export const textOf = (page) => readFileSync(page, 'utf8');

/** Each fenced block in this language, with its page. */
export const blocksOf = (language) =>
  PAGES.flatMap((page) =>
    [...textOf(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, text]) => [page, text]),
  );

/** Each line of shell, without its comment, with its page. */
export const COMMANDS = blocksOf('sh').flatMap(([page, text]) =>
  text
    .trim()
    .split('\n')
    .map((line) => [page, line.replace(/\s+# .*/, '')]),
);

/** The cells of each row, in the page's tables whose headings begin so. */
export const rowsOf = (page, ...headings) =>
  (textOf(page).match(/(^\|.*\n)+/gm) ?? [])
    .filter((table) => table.startsWith(`| ${headings.join(' | ')} |`))
    .flatMap((table) => table.trim().split('\n').slice(2))
    .map((row) =>
      row
        .split('|')
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );

/** What a text has in backticks. */
export const codeIn = (text) => [...text.matchAll(/`([^`]+)`/g)].map(([, code]) => code);

/** From a table of keys and defaults, those whose default is a value and not a description. */
export const defaultsIn = (rows) =>
  Object.fromEntries(
    rows.flatMap(([keys, cell]) => {
      const values = cell.match(/`[^`]+`|\d+/g) ?? [];
      const isValues = cell !== '' && values.join(', ') === cell;
      return isValues ? codeIn(keys).map((key, index) => [key, values[index].replaceAll('`', '')]) : [];
    }),
  );

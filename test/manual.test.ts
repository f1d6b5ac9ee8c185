// slow: it synthesizes many stacks
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { createProgram } from '../cli/program.js';
import { CONTEXT_KEYS } from '../infra/app/stack.js';
import { COLLECT_METRICS } from '../lambda/collect/telemetry.js';
import { GAP_REASONS } from '../lambda/log/gap.js';
import { checkRules } from '../lambda/rules/parse.js';
import manifest from '../package.json' with { type: 'json' };
import { blocksOf, COMMANDS, PAGES, textOf } from './support/manual.js';
import { contextOf, synth } from './support/template.js';

test('the generated tables are current ("npm run docs" writes them)', () => {
  const current = execFileSync(process.execPath, ['--import=tsx', 'scripts/docs.ts', '--print'], { encoding: 'utf8' });
  expect(textOf('docs/querying.md')).toBe(current);
});

test.each([
  ['docs/deploying.md', CONTEXT_KEYS],
  ['docs/runbook.md', [...GAP_REASONS, ...Object.keys(COLLECT_METRICS)]],
  ['docs/command.md', createProgram().commands.flatMap(({ options }) => options.map(({ long }) => long))],
])('%s leaves no name out', (page, names) => {
  expect(names.filter((name) => !textOf(page).includes(`\`${name}\``))).toEqual([]);
});

test('every link leads to a file and a heading', () => {
  const anchorsOf = (page) =>
    [...textOf(page).matchAll(/^#+ (.+)/gm)].map(([, it]) =>
      it
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(/\]\(([^)#]*)(?:#([^)]+))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

// The tests below, and those that run the manual, are made from what is found in it.
test.each([
  ['npm scripts', COMMANDS.filter(([, line]) => line.startsWith('npm run')), 5],
  ['cdk commands', COMMANDS.filter(([, line]) => line.startsWith('npx cdk')), 4],
  ['SQL', blocksOf('sql'), 5],
  ['cdk.json', blocksOf('json'), 1],
  ['rules', blocksOf('yaml'), 1],
])('its %s are found', (_, found, atLeast) => {
  expect(found.length).toBeGreaterThanOrEqual(atLeast);
});

test.each(createProgram().commands.map((it) => it.name()))('it has an example of %s', (name) => {
  expect(COMMANDS.filter(([, line]) => line.startsWith(`kube-logbook ${name}`))).not.toEqual([]);
});

test('every npm script that it names exists', () => {
  const names = COMMANDS.flatMap(([, line]) => /^npm run (\S+)/.exec(line)?.[1] ?? []);
  expect(Object.keys(manifest.scripts)).toEqual(expect.arrayContaining(names));
});

test.each(COMMANDS.filter(([, line]) => line.startsWith('npx cdk')))('%s: %s synthesizes', (_, line) => {
  const context = contextOf(line);
  const { one, said } = synth(context);
  expect(one('Lambda::Function').Environment.Variables.KUBE_LOGBOOK_CLUSTER).toBe(context.cluster);
  expect(said('warning')).toEqual([]);
});

test.each(blocksOf('json'))('the cdk.json in %s takes effect, with the example rules', (_, text) => {
  const { Variables } = synth(JSON.parse(text).context).one('Lambda::Function').Environment;
  expect(Variables).toMatchObject({
    KUBE_LOGBOOK_MODE: 'follow',
    KUBE_LOGBOOK_RULES: expect.stringContaining('Pull*'),
  });
});

test.each(blocksOf('yaml'))('the rules in %s are those of the example', (page, text) => {
  expect(checkRules(text, page)).toMatchObject(checkRules(textOf('examples/rules.yaml'), 'the example'));
});

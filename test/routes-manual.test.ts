// slow: it synthesizes many stacks
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { compileRoutes } from '../lambda/forward/routes/compile.js';
import { checkRoutes } from '../lambda/forward/routes/document.js';
import { blocksOf, defaultsIn, rowsOf } from './support/manual.js';
import { scratchFile } from './support/scratch.js';
import { synth } from './support/template.js';

const ROUTES = [...blocksOf('yml'), ['examples/routes.yaml', readFileSync('examples/routes.yaml', 'utf8')]];

test("the manual's routes are found", () => {
  expect(ROUTES.length).toBeGreaterThanOrEqual(5);
});

test.each(ROUTES)('the routes in %s are valid, and deploy', (page, text) => {
  expect(checkRoutes(text, page).routes).not.toEqual([]);
  expect(synth({ routes: scratchFile('routes.yaml', text) }).all('Lambda::LayerVersion')).toHaveLength(1);
});

test("an alert with the manual's defaults is the same as one with none", () => {
  const defaults = Object.entries(defaultsIn(rowsOf('docs/routes.md', 'In `alert`', 'Default')));
  const compiled = (alert) => {
    const text = `{ destinations: { out: { type: stdout } }, routes: [{ name: a, to: [out], alert: { ${alert} } }] }`;
    return JSON.stringify(compileRoutes(checkRoutes(text, 'routes')).alertRoutes);
  };
  expect(defaults.length).toBeGreaterThanOrEqual(5);
  expect(compiled(defaults.map((pair) => pair.join(': ')).join(', '))).toBe(compiled(''));
});

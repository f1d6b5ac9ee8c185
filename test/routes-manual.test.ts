// slow: it synthesizes many stacks
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FORWARDER_KEYS } from '../infra/forwarder/settings.js';
import { FORWARD_METRICS } from '../lambda/forward/result.js';
import { SETTINGS } from '../lambda/forward/routes/destinations.js';
import { checkRoutes } from '../lambda/forward/routes/document.js';
import { blocksOf, textOf } from './support/manual.js';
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

test('docs/routes.md leaves no type, setting, context key or metric out', () => {
  const names = [SETTINGS, ...Object.values(SETTINGS), FORWARD_METRICS].flatMap(Object.keys);
  expect([...names, ...FORWARDER_KEYS].filter((name) => !textOf('docs/routes.md').includes(`\`${name}\``))).toEqual([]);
});

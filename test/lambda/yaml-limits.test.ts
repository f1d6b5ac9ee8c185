import { expect, test } from 'vitest';
import { exceededYamlLimit } from '../../lambda/yaml-limits.js';

const wrapped = (times, wrap) => Array.from({ length: times }).reduce(wrap, 'a');

test('a large value without aliases passes', () => {
  const value = { items: Array.from({ length: 50_000 }, (_, index) => ({ index, name: 'a' })) };
  expect(exceededYamlLimit(value, JSON.stringify(value).length)).toBeUndefined();
});

test.each([
  ['lists', wrapped(50, (it) => [it, it])],
  ['a long text', Array(1000).fill('a'.repeat(1000))],
  ['a long key', Array(1000).fill({ ['a'.repeat(1000)]: 1 })],
])('aliases of %s are counted each time', (_, value) => {
  expect(exceededYamlLimit(value, 5000)).toBe('its aliases repeat far too much');
});

test('a value that holds itself is named', () => {
  const value = { items: [] };
  value.items.push(value);
  expect(exceededYamlLimit(value, 20)).toBe('an alias holds itself');
});

test('very deep nesting is refused before it fills the stack', () => {
  const value = wrapped(100_000, (it) => [it]);
  expect(exceededYamlLimit(value, 200_000)).toBe('it is nested over 100 levels deep');
});

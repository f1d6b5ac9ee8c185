import { describe, expect, test } from 'vitest';
import { checkRoutes } from '../../../lambda/forward/routes/document.js';
import { checkRules } from '../../../lambda/rules/parse.js';

const ROUTES = '\nroutes: [{ name: all, to: [pager] }]';

describe.each([
  ['\u00a0', 'a no-break space (U+00A0). Type a plain space'],
  ['\u202f', 'a narrow no-break space (U+202F). Type a plain space'],
  ['\u3000', 'an unusual space (U+3000). Type a plain space'],
  ['\u2005', 'an unusual space (U+2005). Type a plain space'],
  ['\u200b', 'a zero-width space (U+200B). Delete it'],
  ['\u200d', 'an invisible character (U+200D). Delete it'],
  ['\u2028', 'an invisible character (U+2028). Delete it'],
  ['\ufeff', 'an invisible character (U+FEFF). Delete it'],
  ['\u202a', 'an invisible character (U+202A). Delete it'],
])('%j is refused by line and name', (character, error) => {
  test.each([
    ['as indentation', checkRules, 'exclude:\n§ - reason: Pulled'],
    ['after a dash', checkRules, 'exclude:\r\n-§reason: Pulled'],
    ['in a key', checkRules, 'exclude:\n- reason§: Pulled'],
    ['in a pattern', checkRules, "redact:\n- pattern: 'card§\\d+'"],
    ['after a # in quotes', checkRules, "exclude:\n- message: 'it''s #1§*'"],
    ['in front of a comment', checkRules, 'exclude:\n- reason: Pulled§# noise'],
    ['on an empty line', checkRules, 'exclude: []\n§\n'],
    ['after a colon', checkRoutes, `destinations:\n  pager: { type:§ stdout }${ROUTES}`],
    ['in a name', checkRoutes, `destinations:\n  pager§: { type: stdout }${ROUTES}`],
  ])('%s', (_, check, text) => {
    const column = text.split('\n')[1].indexOf('§') + 1;
    expect(() => check(text.replace('§', character), 'a.yaml')).toThrow(
      `a.yaml, line 2: column ${column} has ${error}`,
    );
  });
});

test('a comment may hold one, and a file may start with a byte order mark', () => {
  const text = "\ufeff# no\u00a0noise\nexclude: # it's\u200b\n- message: it's done # isn't\u00a0it";
  expect(checkRules(text, 'a.yaml')).toEqual({ exclude: [{ message: ["it's done"] }] });
});

test('an emoji keeps its joiner', () => {
  const message = ['\u{1f468}\u200d\u{1f4bb} \u26a0\ufe0f*'];
  expect(checkRules(`exclude: [{ message: "${message}" }]`, 'a.yaml')).toEqual({ exclude: [{ message }] });
});

test.each([[{ redact: [{ pattern: 'card\u00a0' }] }], ['redact: [{ pattern: "card\\u00a0" }]']])(
  'in an object or an escape, the error names the field: %j',
  (rules) => expect(() => checkRules(rules, 'rules')).toThrow(/redact\[0\]\.pattern has a no-break space.*\\x\{A0\}/),
);

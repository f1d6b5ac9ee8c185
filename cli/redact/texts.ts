// Finds given texts in Event text, however it spells them.

import { MESSAGE_LIMIT } from '../../lambda/model/record.js';
import { MASK } from '../../lambda/rules/credentials/values.js';

/** So much of its start is taken for the secret, at the end of a text that we have cut. */
const MIN_CUT_LENGTH = 4;

/** Less than this may be there by chance: as the start of a text that its sender cut, or as base64. */
const MIN_TRACE_LENGTH = 12;

const PERCENT = '%(?:25){0,3}';
const BACKSLASH = String.raw`(?:\\|${PERCENT}5c)`;

/** One character, which JSON, Go, Python or a URL may have escaped, even several times over. */
const CHARACTER = new RegExp(
  `${BACKSLASH}{0,64}(?:(?<=\\\\|5c)(?:u([0-9a-f]{4})|x([0-9a-f]{2})|(t))|(${PERCENT}[0-9a-f]{2}(?:${PERCENT}[89ab][0-9a-f]){0,3})|([^]))`,
  'g',
);

/** A text in lower case, and where each of its characters starts in the original. */
interface View {
  text: string;
  startOf(index: number): number;
}

const lower = (text: string): string => text.replace(/[A-Z]+/g, (it) => it.toLowerCase());

function characterOf([, unit, byte, tab, percents, plain = '']: RegExpExecArray): string {
  const code = unit ?? byte;
  if (code) return String.fromCharCode(Number.parseInt(code, 16));
  if (percents) return Buffer.from(percents.replace(/%(25(?=[0-9a-f]))*/g, ''), 'hex').toString();
  return tab ? '\t' : plain;
}

/** With no escapes. A `+` may stand for a space, so it is one. */
function unescaped(original: string): View {
  const starts: number[] = [];
  let text = '';
  for (const match of lower(original).matchAll(CHARACTER)) {
    text += characterOf(match);
    while (starts.length < text.length) starts.push(match.index);
  }
  return { text: lower(text).replaceAll('+', ' '), startOf: (index) => starts[index] ?? original.length };
}

/** As it is too, since what stands before a secret can make its start look like an escape. */
function viewsOf(text: string): View[] {
  const asItIs: View = { text: lower(text), startOf: (index) => index };
  return /[\\%+]/.test(text) ? [asItIs, unescaped(text)] : [asItIs];
}

/** What base64 makes of it alone, at each of the three offsets that it can have in a longer text. */
function inBase64(text: string): string[] {
  return [0, 1, 2].map((offset) => {
    const bytes = Buffer.from(' '.repeat(offset) + text);
    return bytes.toString('base64').slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
}

const cutLengthOf = (text: string): number => Math.max(MIN_TRACE_LENGTH, Math.ceil(text.length / 2));

export class Texts {
  /** Those that were found so far. */
  readonly found = new Set<string>();
  readonly #spellings: { text: string; spelling: string }[];
  readonly #anchors: RegExp;

  constructor(texts: string[]) {
    const forms = texts.flatMap((text) =>
      [text, ...inBase64(text).filter((it) => it.length >= MIN_TRACE_LENGTH)].map((form) => ({ text, form })),
    );
    this.#spellings = forms.flatMap(({ text, form }) => viewsOf(form).map((view) => ({ text, spelling: view.text })));
    // No escape changes these characters.
    const runsOf = (form: string): string[] => form.slice(0, cutLengthOf(form)).split(/[^A-Za-z0-9_-]/);
    const longest = forms.map(({ form }) => runsOf(form).reduce((a, b) => (b.length > a.length ? b : a)));
    this.#anchors = new RegExp(longest.join('|'), 'i');
  }

  mayBeIn(json: string): boolean {
    return this.#anchors.test(json);
  }

  /** Texts that overlap become one mask, so that no end of either is left. */
  redact(text: string): string {
    let [result, copied] = ['', 0];
    for (const [start, end] of this.#spansIn(text).sort(([a], [b]) => a - b)) {
      if (start >= copied) result += text.slice(copied, start) + MASK;
      copied = Math.max(copied, end);
    }
    return result + text.slice(copied);
  }

  #spansIn(original: string): [start: number, end: number][] {
    const isOurCut = original.endsWith('…') || original.length === MESSAGE_LIMIT;
    const spans: [number, number][] = [];
    for (const view of viewsOf(original)) {
      const body = view.text.replace(/(…|\.\.\.)$/, '');
      for (const { text, spelling } of this.#spellings) {
        const start = spelling.slice(0, isOurCut ? MIN_CUT_LENGTH : cutLengthOf(spelling));
        for (let at = body.indexOf(start); at >= 0; at = body.indexOf(start, at + 1)) {
          const isWhole = view.text.startsWith(spelling, at);
          if (!isWhole && !spelling.startsWith(body.slice(at))) continue;
          spans.push([view.startOf(at), view.startOf(isWhole ? at + spelling.length : body.length)]);
          this.found.add(text);
        }
      }
    }
    return spans;
  }
}

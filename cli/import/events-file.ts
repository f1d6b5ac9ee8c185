import type { KubeEvent } from '../../lambda/archive/event.js';
import { decodeLine } from '../../lambda/encodings.js';
import { LogbookError } from '../../lambda/errors.js';
import { readLines } from './input.js';
import { type Found, JsonValues } from './json-values.js';
import { eventsIn } from './shapes.js';
import { respell } from './spellings.js';
import { looksLikeYaml, YamlValues } from './yaml-values.js';

const KUBECTL_TABLE = /\b(LAST SEEN|LASTSEEN|Type)\s+.*\b(REASON|Reason)\s+.*\b(MESSAGE|Message)\b/;
const HOW_TO_SAVE = 'Save the Events with: kubectl get events -A -o json';

/** The Events of one file, whichever of the known forms it has. */
export class EventsFile {
  readonly name: string;
  /** Lines and documents that hold no Event, such as an exporter's own log. */
  skippedLines = 0;
  /** The lines that were not UTF-8, if any. Their letters are a guess. */
  windows1252?: { firstLine: number; lines: number };
  readonly #path: string;
  #linesRead = 0;
  #isAboutEvents = false;

  constructor(path: string) {
    this.#path = path;
    this.name = path === '-' ? 'stdin' : path;
  }

  /** Blocks of Events, each with the line on which it, or the list that holds it, starts. */
  async *read(): AsyncGenerator<{ line: number; event: KubeEvent }[]> {
    let values: JsonValues | YamlValues | undefined;
    let isTable = false;
    for await (const block of readLines(this.#path, this.name)) {
      const lines = block.map((bytes) => this.#decode(bytes));
      if (!values) {
        const start = lines.slice(0, 200);
        isTable = start.some((line) => line.length < 1000 && KUBECTL_TABLE.test(line));
        values = looksLikeYaml(start) ? new YamlValues(this.name) : new JsonValues(this.name);
      }
      const parser = values;
      yield lines.flatMap((line) => this.#eventsOf(parser.add(line)));
    }
    yield this.#eventsOf(values?.end() ?? []);

    if (this.#isAboutEvents) return;
    if (isTable) throw new LogbookError(`${this.name} is kubectl's table, which lacks most fields. ${HOW_TO_SAVE}`);
    if (this.skippedLines === 0) throw new LogbookError(`${this.name} is empty. ${HOW_TO_SAVE}`);
    throw new LogbookError(
      `${this.name} holds no Event in a form that is known: kubectl's JSON or YAML, or the log of k8s-event-logger, ` +
        `eventrouter or kubernetes-event-exporter with no layout. ${HOW_TO_SAVE}`,
    );
  }

  #decode(bytes: Buffer): string {
    const { text, isWindows1252 } = decodeLine(bytes);
    this.#linesRead += 1;
    if (isWindows1252) {
      this.windows1252 ??= { firstLine: this.#linesRead, lines: 0 };
      this.windows1252.lines += 1;
    }
    return text;
  }

  #eventsOf(values: Iterable<Found>): { line: number; event: KubeEvent }[] {
    return [...values].flatMap(({ line, value }) => {
      let events: KubeEvent[] | undefined;
      try {
        events = eventsIn(value);
      } catch {
        throw new LogbookError(
          `${this.name}, line ${line}: it holds only a part of an Event. Join or remove the parts.`,
        );
      }
      if (events) this.#isAboutEvents = true;
      else this.skippedLines += 1;
      return events?.map((event) => ({ line, event: respell(event, `${this.name}, line ${line}`) })) ?? [];
    });
  }
}

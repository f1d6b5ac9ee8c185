import { LogbookError } from '../../lambda/errors.js';
import type { KubeEvent } from '../../lambda/model/event.js';
import { counted } from '../../lambda/text.js';
import { respell } from './core-event.js';
import { readLines } from './input.js';
import { search } from './search.js';
import { type Found, JsonValues, looksLikeYaml, YamlValues } from './values.js';

const KUBECTL_TABLE = /\b(LAST SEEN|LASTSEEN|Type)\s+.*\b(REASON|Reason)\s+.*\b(MESSAGE|Message)\b/;
const HOW_TO_SAVE = 'Save the Events with: kubectl get events -A -o json';

/** What looks like an Event, in a form that cannot be read. */
export interface Unread {
  count: number;
  firstLine: number;
  /** Within the JSON that starts on that line, as jq spells it. Empty for the whole line. */
  firstPath: string;
}

export function describeUnread({ count, firstLine, firstPath }: Unread): string {
  const place = firstPath ? `line ${firstLine}, at ${firstPath}` : `line ${firstLine}`;
  return (
    `what looks like an Event but cannot be read, in ${counted(count, 'place')}, first on ${place}. ` +
    'Export whole Events as JSON, with no layout and no flattened fields.'
  );
}

/** The Events of one file, whichever of the known forms it has. */
export class EventsFile {
  readonly name: string;
  /** Lines and documents that hold no Event, such as an exporter's own log. */
  skippedLines = 0;
  unread?: Unread;
  readonly #path: string;
  #isAboutEvents = false;
  #hasAuditRecords = false;

  constructor(path: string) {
    this.#path = path;
    this.name = path === '-' ? 'stdin' : path;
  }

  /** Blocks of Events, each with the line on which it, or the list that holds it, starts. */
  async *read(): AsyncGenerator<{ line: number; event: KubeEvent }[]> {
    let values: JsonValues | YamlValues | undefined;
    let isTable = false;
    for await (const lines of readLines(this.#path, this.name)) {
      if (!values) {
        const start = lines.slice(0, 200);
        isTable = start.some((line) => line.length < 1000 && KUBECTL_TABLE.test(line));
        values = looksLikeYaml(start) ? new YamlValues(this.name) : new JsonValues(this.name);
      }
      const parser = values;
      yield lines.flatMap((line) => this.#eventsOf(parser.add(line)));
    }
    yield this.#eventsOf(values?.end() ?? []);

    if (!this.#isAboutEvents) throw new LogbookError(`${this.name} ${this.#whyNoEvent(isTable)}`);
  }

  #whyNoEvent(isTable: boolean): string {
    if (isTable) return `is kubectl's table, which lacks most fields. ${HOW_TO_SAVE}`;
    if (this.#hasAuditRecords) return `holds audit records, which tell of requests and are not Events. ${HOW_TO_SAVE}`;
    if (this.unread) return `holds no Event, only ${describeUnread(this.unread)}`;
    if (this.skippedLines === 0) return `is empty. ${HOW_TO_SAVE}`;
    return `holds no Event: no JSON or YAML in it has an Event's involvedObject or regarding. ${HOW_TO_SAVE}`;
  }

  #eventsOf(values: Iterable<Found>): { line: number; event: KubeEvent }[] {
    const found: { line: number; event: KubeEvent }[] = [];
    for (const { line, value, isUnread } of values) {
      const place = `${this.name}, line ${line}`;
      const { events, hasEmptyList, hasAuditRecord, unreadCount, firstUnreadPath } = search(value, place);
      for (const event of events) found.push({ line, event: respell(event, place) });
      if (events.length > 0 || hasEmptyList) this.#isAboutEvents = true;
      else this.skippedLines += 1;
      this.#hasAuditRecords ||= hasAuditRecord;
      // A line that is passed over has no value, so it has no unread part besides.
      const count = isUnread ? 1 : unreadCount;
      if (count === 0) continue;
      this.unread ??= { count: 0, firstLine: line, firstPath: firstUnreadPath ?? '' };
      this.unread.count += count;
    }
    return found;
  }
}

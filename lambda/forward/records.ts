// Sending the records themselves.

import { runTimeOf } from '../log/checkpoint.js';
import { type BatchStep, readLog } from '../log/reader.js';
import type { RecordLine } from '../log/record-lines.js';
import type { RecordColumns } from '../model/record.js';
import { formatTime } from '../time.js';
import { countLost, type Delivery } from './context.js';
import { hashOf, messageId, type RecordMessage } from './destination.js';
import type { Route, Target } from './routes/compile.js';
import { type Others, Sender } from './sender.js';
import type { Position, Progress } from './state/progress.js';

type Cursor = NonNullable<Progress['records']>;

/** So many batches and messages after a refused one are tried in every run. Those beyond are tried once. */
const NEARBY = 12;

/** Whether it came to the end of the log. */
export async function sendRecords(delivery: Delivery, cursor: Cursor): Promise<boolean> {
  const { target, log } = delivery;
  if (cursor.routes !== target.recordRoutesHash) {
    Object.assign(cursor, { routes: target.recordRoutesHash, sent: 0, parts: undefined, offered: undefined });
  }
  cursor.parts ??= {};
  const sequence = hashOf([target.name, cursor.createdAt]).slice(0, 8);
  const others = (current: RecordMessage): Others<RecordMessage> => othersOf(delivery, cursor, current);
  const sender = new Sender(delivery, { parts: cursor.parts, halvesOf, others });

  for await (const message of messagesFrom(delivery, cursor, sequence, (batches) => countLost(delivery, batches))) {
    if (!(await sender.deliver(message))) return false;
  }
  if (cursor.next.batch < log.end.nextBatch) return false;
  Object.assign(cursor, { parts: undefined, offered: undefined });
  return true;
}

/** Until the log or the time ends. The position moves past a message when the next one is asked for. */
async function* messagesFrom(
  { target, log, lease, hasTime }: Delivery,
  position: Position,
  sequence: string,
  onLost: (batches: number) => void = () => {},
): AsyncGenerator<RecordMessage> {
  for await (const step of readLog(log, position.next)) {
    if (!hasTime()) return;
    // A backlog in which nothing matches sends no message, and must still renew the lease and save its progress.
    await lease.keep();
    if (step.kind === 'missing') onLost(step.batches);
    else {
      let index = 0;
      for await (const message of messagesOf(target, { cluster: log.cluster, sequence }, step)) {
        index += 1;
        if (index <= position.sent) continue;
        yield message;
        position.sent = index;
        // Asked after a message and not before it, so that each run gets further in a batch that is slow to read.
        if (!hasTime()) return;
      }
    }
    Object.assign(position, { next: step.next, sent: 0 });
  }
}

function othersOf(delivery: Delivery, cursor: Cursor, current: RecordMessage): Others<RecordMessage> {
  const sequence = `${current.sequence}-ahead`;
  const near: Position = { next: cursor.next, sent: cursor.sent + 1 };

  async function* nearby(): AsyncGenerator<RecordMessage> {
    yield current;
    let steps = 0;
    const hasTime = (): boolean => {
      steps += 1;
      return steps <= NEARBY && delivery.hasTime();
    };
    yield* messagesFrom({ ...delivery, hasTime }, near, sequence);
  }
  async function* fresh(): AsyncGenerator<RecordMessage> {
    if (!cursor.offered || isBefore(cursor.offered, near)) cursor.offered = near;
    yield* messagesFrom(delivery, cursor.offered, sequence);
  }
  return { nearby: nearby(), fresh: fresh() };
}

function isBefore(one: Position, other: Position): boolean {
  return one.next.batch === other.next.batch ? one.sent < other.sent : one.next.batch < other.next.batch;
}

interface Draft {
  route: Route;
  records: RecordLine[];
  bytes: number;
  /** How many of the batch's records the route's earlier messages hold. */
  offset: number;
}

/** No message spans two batches, so a batch is always cut into the same messages, however far the log has grown. */
async function* messagesOf(
  { name, traits, recordRoutes, recordRoutesHash }: Target,
  { cluster, sequence }: Pick<RecordMessage, 'cluster' | 'sequence'>,
  { place, header, records }: BatchStep,
): AsyncGenerator<RecordMessage> {
  const { perRoute = false, maxBytes = 0 } = traits.records ?? {};
  const union = {
    name: recordRoutes[0]?.name ?? '',
    matches: (it: RecordColumns) => recordRoutes.some((route) => route.matches(it)),
  };
  const drafts = (perRoute ? recordRoutes : [union]).map(
    (route): Draft => ({ route, records: [], bytes: 0, offset: 0 }),
  );
  const timestamp = formatTime(runTimeOf(header.checkpoint));

  const finish = (draft: Draft): RecordMessage => {
    const { route, records, offset } = draft;
    Object.assign(draft, { records: [], bytes: 0, offset: offset + records.length });
    const id = messageId([cluster, name, recordRoutesHash, route.name, place.batch, header.sha256, offset]);
    return { kind: 'records', id, timestamp, cluster, route: route.name, sequence, records };
  };

  for await (const block of records) {
    for (const line of block) {
      const bytes = line.json.length;
      for (const draft of drafts) {
        if (!draft.route.matches(line.record)) continue;
        if (draft.records.length > 0 && draft.bytes + bytes > maxBytes) yield finish(draft);
        draft.records.push(line);
        draft.bytes += bytes;
      }
    }
  }
  for (const draft of drafts) if (draft.records.length > 0) yield finish(draft);
}

function halvesOf(message: RecordMessage): RecordMessage[] {
  if (message.records.length < 2) return [];
  const middle = Math.floor(message.records.length / 2);
  const halves = [message.records.slice(0, middle), message.records.slice(middle)];
  return halves.map((records, index) => ({ ...message, records, id: messageId([message.id, index]) }));
}

// Sending the records themselves.

import * as z from 'zod';
import { LookBack } from '../days/look-back.js';
import { DamagedError, ignoringErrors } from '../errors.js';
import { runTimeOf } from '../log/checkpoint.js';
import { type BatchStep, readLog } from '../log/reader.js';
import { riseOf } from '../model/fold.js';
import type { RecordColumns } from '../model/record.js';
import { formatTime } from '../time.js';
import { countLost, type Delivery } from './context.js';
import { Counts, type Seen, storedList } from './counts.js';
import { hashOf, messageId, type RecordMessage } from './destination.js';
import type { Route, Target } from './routes/compile.js';
import { type Others, Sender } from './sender.js';
import { MEMORY_FORMAT, Remembered } from './state/memory-store.js';
import type { Position, Progress } from './state/progress.js';

type Cursor = NonNullable<Progress['records']>;

/** So many batches and messages after a refused one are tried in every run. Those beyond are tried once. */
const NEARBY = 12;

/** A log store's counts as of the batch `next`. The archive holds the same, so this only spares a search. */
const countsSchema = z.object({
  format: z.literal(MEMORY_FORMAT),
  next: z.string(),
  seen: storedList<Seen[number]>(),
});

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

  const { counts, save } = await openCounts(delivery, cursor);
  try {
    const onLost = (batches: number): void => countLost(delivery, batches);
    for await (const message of messagesFrom(delivery, cursor, { sequence, counts }, onLost)) {
      if (!(await sender.deliver(message))) return false;
    }
  } finally {
    await save();
  }
  if (cursor.next.batch < log.end.nextBatch) return false;
  Object.assign(cursor, { parts: undefined, offered: undefined });
  return true;
}

function newCounts({ target, log, lease, hasTime }: Delivery, seen?: Seen): Counts | undefined {
  const mayGoOn = async (): Promise<boolean> => {
    await lease.keep();
    return hasTime();
  };
  return target.traits.records?.areCounted
    ? new Counts(new LookBack(log.archive, log.cluster, mayGoOn), seen)
    : undefined;
}

async function openCounts(delivery: Delivery, cursor: Cursor): Promise<{ counts?: Counts; save(): Promise<void> }> {
  const { target, log, memory } = delivery;
  if (!target.traits.records?.areCounted || cursor.next.batch >= log.end.nextBatch) return { save: async () => {} };
  const placeOf = (): string => `${log.end.createdAt} ${cursor.routes} ${cursor.next.batch}`;
  const kind = { schema: countsSchema, what: `the counts of ${target.name}`, ifDeleted: 'the next run counts again' };
  const name = `${log.cluster}/_counts-${target.name}`;
  const remembered = await Remembered.read(memory, name, kind).catch(ignoringErrors(DamagedError));
  const counts = newCounts(delivery, remembered?.value?.next === placeOf() ? remembered.value.seen : []) as Counts;
  const save = async (): Promise<void> => {
    await remembered?.save({ format: MEMORY_FORMAT, next: placeOf(), seen: counts.seen });
  };
  return { counts, save };
}

/** Until the log or the time ends. The position moves past a message when the next one is asked for. */
async function* messagesFrom(
  { target, log, lease, hasTime }: Delivery,
  position: Position,
  { sequence, counts }: { sequence: string; counts?: Counts },
  onLost: (batches: number) => void = () => {},
): AsyncGenerator<RecordMessage> {
  for await (const step of readLog(log, position.next)) {
    if (!hasTime()) return;
    // A backlog in which nothing matches sends no message, and must still renew the lease and save its progress.
    await lease.keep();
    if (step.kind === 'missing') onLost(step.batches);
    else {
      const of = step.header.sha256.slice(0, 16);
      if ((position.of ?? of) !== of) position.sent = 0;
      position.of = of;
      let index = 0;
      for await (const message of messagesOf(target, { cluster: log.cluster, sequence }, step, counts)) {
        index += 1;
        if (index <= position.sent) continue;
        yield message;
        position.sent = index;
        // Asked after a message and not before it, so that each run gets further in a batch that is slow to read.
        if (!hasTime()) return;
      }
      counts?.finish(step);
    }
    Object.assign(position, { next: step.next, sent: 0, of: undefined });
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
    yield* messagesFrom({ ...delivery, hasTime }, near, { sequence, counts: newCounts(delivery) });
  }
  async function* fresh(): AsyncGenerator<RecordMessage> {
    if (!cursor.offered || isBefore(cursor.offered, near)) cursor.offered = near;
    yield* messagesFrom(delivery, cursor.offered, { sequence, counts: newCounts(delivery) });
  }
  return { nearby: nearby(), fresh: fresh() };
}

function isBefore(one: Position, other: Position): boolean {
  return one.next.batch === other.next.batch ? one.sent < other.sent : one.next.batch < other.next.batch;
}

interface Draft {
  route: Route;
  records: RecordMessage['records'];
  bytes: number;
  /** How many of the batch's records the route's earlier messages hold. */
  offset: number;
}

/** No message spans two batches, so a batch is always cut into the same messages, however far the log has grown. */
async function* messagesOf(
  { name, traits, recordRoutes, recordRoutesHash }: Target,
  { cluster, sequence }: Pick<RecordMessage, 'cluster' | 'sequence'>,
  step: BatchStep,
  counts: Counts | undefined,
): AsyncGenerator<RecordMessage> {
  const { place, header, records } = step;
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
    const lines: RecordMessage['records'] = block.filter(({ record }) => union.matches(record));
    const previous = await counts?.previousOf(
      lines.map(({ record }) => record),
      step,
    );
    for (const [index, line] of lines.entries()) {
      if (previous) line.occurrences = riseOf(line.record, previous[index]).occurrences;
      const bytes = line.json.length;
      for (const draft of drafts) {
        if (perRoute && !draft.route.matches(line.record)) continue;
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

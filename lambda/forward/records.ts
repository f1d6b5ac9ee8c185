// Sending the records themselves.

import type { Message, RecordMessage } from '../archive/destination.js';
import { type Progress, runTimeOf } from '../archive/progress.js';
import type { RecordColumns, RecordLine } from '../archive/record-lines.js';
import { formatTime } from '../time.js';
import { countLost, type Delivery, deliver } from './delivery.js';
import { messageId } from './ids.js';
import type { Route, Target } from './routes/compile.js';
import { type Step, tail } from './tail.js';

/** Whether it came to the end of the log. */
export async function sendRecords(delivery: Delivery, cursor: NonNullable<Progress['records']>): Promise<boolean> {
  const { target, log } = delivery;
  if (cursor.routes !== target.recordRoutesHash) Object.assign(cursor, { routes: target.recordRoutesHash, sent: 0 });

  for await (const step of tail(log, cursor.next)) {
    if (!delivery.hasTime()) return false;
    // A backlog in which nothing matches sends no message, and must still renew the lease and save its progress.
    await delivery.lease.keep();
    if (step.kind === 'lost') countLost(delivery, step.batches);
    else {
      let index = 0;
      for await (const message of messagesOf(target, log.cluster, step)) {
        index += 1;
        if (index <= cursor.sent) continue;
        await deliver(delivery, message, halvesOf);
        cursor.sent = index;
        // Asked after a message and not before it, so that each run gets further in a batch that is slow to read.
        if (!delivery.hasTime()) return false;
      }
    }
    Object.assign(cursor, { next: step.next, sent: 0 });
  }
  return true;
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
  cluster: string,
  { batch, header, records }: Extract<Step, { kind: 'batch' }>,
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
    const id = messageId([cluster, name, recordRoutesHash, route.name, batch, header.sha256, offset]);
    return { kind: 'records', id, timestamp, cluster, route: route.name, records };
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

function halvesOf(message: Message): Message[] {
  if (message.kind !== 'records' || message.records.length < 2) return [];
  const middle = Math.floor(message.records.length / 2);
  const halves = [message.records.slice(0, middle), message.records.slice(middle)];
  return halves.map((records, index) => ({ ...message, records, id: messageId([message.id, index]) }));
}

import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { counted } from '../../text.js';
import type { Destination, Outcome, RecordMessage } from '../destination.js';
import { endpointAt, type Reply, usualOutcome, withPath } from './http.js';
import { LogsEncoder } from './otlp-json.js';
import type { DestinationContext, SettingsOf } from './values.js';

export function otlp(
  { url, headers, compression }: SettingsOf<'otlp'>,
  context: DestinationContext,
): Destination<RecordMessage> {
  const isBase = /^\/(otlp\/?)?$/.test(new URL(url).pathname);
  const { post, close } = endpointAt({ url: isBase ? withPath(url, '/v1/logs') : url, headers }, context);
  const encoder = new LogsEncoder();
  return {
    async send({ records, sequence }) {
      const json = encoder.encode(records, { sequence, now: Date.now() });
      const outcomeOf = (reply: Reply): Outcome => outcomeFor(records.length, reply);
      if (compression !== 'gzip') return post({ body: json, outcomeOf });
      return post({ body: await promisify(gzip)(json), headers: { 'Content-Encoding': 'gzip' }, outcomeOf });
    },
    close,
  };
}

/** Loki's reasons for a 400. It does not say whether it has stored other lines, but drops them if they come again. */
const LOKI_REASONS =
  /too far behind|entry out of order|timestamp too (old|new)|structured metadata too large|too many structured metadata|max entry size/i;

/** What makes every request fail until a setting changes: of Loki, and of receivers that take only protobuf. */
const WRONG_SETUP = /allow_structured_metadata|json encoding isn't supported|no org id/i;

function outcomeFor(records: number, reply: Reply): Outcome {
  const outcome = usualOutcome(reply);
  if (outcome.kind === 'sent') {
    const rejected = Number(/"rejected_?LogRecords"\s*:\s*"?(\d+)/i.exec(reply.body)?.[1] ?? 0);
    if (rejected === 0) return outcome;
    if (rejected >= records) return { kind: 'refused', why: 'it rejected every record. Its own log should say why.' };
    return {
      kind: 'refused',
      as: 'in-part',
      why: `it rejected ${counted(rejected, 'record')} and took the rest. Its own log should say why.`,
    };
  }
  const setup = WRONG_SETUP.exec(reply.body)?.[0];
  if (setup)
    return {
      kind: 'failed',
      why: `it answered ${reply.status}, with "${setup}". Check its settings, and the headers.`,
    };
  const reason = LOKI_REASONS.exec(reply.body)?.[0];
  if (outcome.kind !== 'refused' || !reason) return outcome;
  const why = `it answered ${reply.status}, with "${reason}".`;
  return reason.startsWith('timestamp') ? { kind: 'refused', why, as: 'out-of-range' } : { kind: 'refused', why };
}

import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Destination, Outcome, RecordMessage } from '../../archive/destination.js';
import { counted } from '../../text.js';
import type { DestinationContext } from './context.js';
import { Endpoint, type Reply } from './http.js';
import { LogsEncoder } from './otlp-json.js';
import { serviceOutcome, withPath } from './replies.js';

interface Settings {
  url: string;
  headers?: Record<string, string>;
  compression?: 'gzip' | 'none';
}

export function otlp({ url, headers, compression }: Settings, context: DestinationContext): Destination<RecordMessage> {
  const isBase = /^\/(otlp\/?)?$/.test(new URL(url).pathname);
  const endpoint = new Endpoint(isBase ? withPath(url, '/v1/logs') : url, headers, context);
  const encoder = new LogsEncoder();
  return {
    async send({ records }) {
      const json = encoder.encode(records);
      if (compression !== 'gzip') return endpoint.post({ body: json, outcomeOf });
      return endpoint.post({ body: await promisify(gzip)(json), headers: { 'Content-Encoding': 'gzip' }, outcomeOf });
    },
    close: () => endpoint.close(),
  };
}

/** Loki's reasons for a 400, after which it has stored the other lines. */
const LOKI_REASONS =
  /too far behind|entry out of order|timestamp too (old|new)|structured metadata too large|too many structured metadata|max entry size/i;

/** What makes every request fail until a setting changes: of Loki, and of receivers that take only protobuf. */
const WRONG_SETUP = /allow_structured_metadata|json encoding isn't supported|no org id/i;

function outcomeOf(reply: Reply): Outcome {
  const outcome = serviceOutcome(reply);
  if (outcome.kind === 'sent') {
    const rejected = Number(/"rejected_?LogRecords"\s*:\s*"?(\d+)/i.exec(reply.body)?.[1] ?? 0);
    if (rejected === 0) return outcome;
    return {
      kind: 'refused',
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
  return outcome.kind === 'refused' && reason
    ? { kind: 'refused', why: `it answered ${reply.status}, with "${reason}", and may have kept the other records.` }
    : outcome;
}

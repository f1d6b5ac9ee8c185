import { createHmac } from 'node:crypto';
import { printable } from '../../text.js';
import { SECOND } from '../../time.js';
import { alertData, type Destination, type Message } from '../destination.js';
import { endpointAt, isHtml, usualOutcome } from './http.js';
import type { DestinationContext, SettingsOf } from './values.js';

/** Follows the Standard Webhooks specification. */
export function webhook(
  { url, headers, signingSecret }: SettingsOf<'webhook'>,
  context: DestinationContext,
): Destination {
  const { post, close } = endpointAt({ url, headers }, context);
  const key = signingSecret && Buffer.from(signingSecret.replace(/^whsec_/, ''), 'base64');
  return {
    send(message) {
      const body = bodyOf(message);
      const timestamp = String(Math.floor(Date.now() / SECOND));
      const own: Record<string, string> = { 'webhook-id': message.id, 'webhook-timestamp': timestamp };
      if (key) {
        const signature = createHmac('sha256', key).update(`${message.id}.${timestamp}.${body}`).digest('base64');
        own['webhook-signature'] = `v1,${signature}`;
      }
      return post({ body, headers: own, outcomeOf: (reply) => usualOutcome(reply, isHtml) });
    },
    close,
  };
}

/** Records go as they are stored. */
function bodyOf(message: Message, more: object = {}): string {
  const { timestamp, route } = message;
  if (message.kind === 'alerts') {
    return JSON.stringify({ ...more, type: 'kube-logbook.alert', timestamp, data: alertData(message.alerts[0]) });
  }
  const empty = JSON.stringify({ ...more, type: 'kube-logbook.records', timestamp, data: { route, records: [] } });
  return `${empty.slice(0, -']}}'.length)}${message.records.map(({ json }) => json).join()}]}}`;
}

/** A line for each message: a webhook's body, with its id. */
export function stdout(): Destination {
  return {
    send: (message) =>
      new Promise((resolve) => {
        const line = printable(bodyOf(message, { id: message.id }));
        process.stdout.write(`${line}\n`, (error) =>
          resolve(error ? { kind: 'failed', why: 'stdout is closed.', mayHaveArrived: true } : { kind: 'sent' }),
        );
      }),
    close() {},
  };
}

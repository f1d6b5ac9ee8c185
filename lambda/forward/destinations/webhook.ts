import { createHmac } from 'node:crypto';
import { SECOND } from '../../time.js';
import { alertData, type Destination, type Message } from '../destination.js';
import { Endpoint } from './http.js';
import { isHtml, usualOutcome } from './replies.js';
import type { DestinationContext } from './values.js';

interface Settings {
  url: string;
  headers?: Record<string, string>;
  signingSecret?: string;
}

/** Follows the Standard Webhooks specification. */
export function webhook({ url, headers, signingSecret }: Settings, context: DestinationContext): Destination {
  const endpoint = new Endpoint(url, headers, context);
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
      return endpoint.post({ body, headers: own, outcomeOf: (reply) => usualOutcome(reply, isHtml) });
    },
    close: () => endpoint.close(),
  };
}

/** Records go as they are stored. */
export function bodyOf(message: Message, more: object = {}): string {
  const { timestamp, route } = message;
  if (message.kind === 'alerts') {
    return JSON.stringify({ ...more, type: 'kube-logbook.alert', timestamp, data: alertData(message.alerts[0]) });
  }
  const empty = JSON.stringify({ ...more, type: 'kube-logbook.records', timestamp, data: { route, records: [] } });
  return `${empty.slice(0, -']}}'.length)}${message.records.map(({ json }) => json).join()}]}}`;
}

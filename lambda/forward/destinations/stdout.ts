import { printable } from '../../text.js';
import type { Destination } from '../destination.js';
import { bodyOf } from './webhook.js';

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

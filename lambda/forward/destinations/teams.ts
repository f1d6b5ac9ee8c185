import { setTimeout as sleep } from 'node:timers/promises';
import { cut } from '../../text.js';
import { SECOND } from '../../time.js';
import type { AlertMessage, Destination } from '../destination.js';
import { endpointAt, usualOutcome } from './http.js';
import type { DestinationContext } from './values.js';
import { defanged, signOf, wordingOf } from './wording.js';

/** A workflow takes any number of messages, and then posts only 25 in five minutes. Nothing tells of the others. */
const BURST = 5;
const PAUSE_MS = 12 * SECOND;

/** Teams takes about 28 KB. The rest is for the title, the command and the card itself. */
const MAX_DETAILS_BYTES = 18_000;

/** A workflow of Microsoft Teams that posts an Adaptive Card. */
export function teams({ url }: { url: string }, context: DestinationContext): Destination<AlertMessage> {
  const { post, close } = endpointAt({ url }, context);
  let sent = 0;
  return {
    async send(message) {
      if (sent >= BURST) await sleep(PAUSE_MS, undefined, { signal: context.signal }).catch(() => {});
      const outcome = await post({
        body: JSON.stringify(payloadOf(message, context.archiveUrl)),
        outcomeOf: usualOutcome,
      });
      if (outcome.kind === 'sent') sent += 1;
      return outcome;
    },
    close,
  };
}

function payloadOf(message: AlertMessage, archiveUrl: string): object {
  const { title, details, command, runbook } = wordingOf(message, archiveUrl);
  const content = {
    type: 'AdaptiveCard',
    version: '1.2',
    body: [
      paragraph(cut(defanged(`${signOf(message)} ${title}`), 500), { weight: 'Bolder' }),
      ...fitted(details.map(defanged)).map((it) => paragraph(it)),
      paragraph(command, { fontType: 'Monospace' }),
    ],
    actions: runbook === undefined ? undefined : [{ type: 'Action.OpenUrl', title: 'Runbook', url: runbook }],
    msteams: { width: 'Full' },
  };
  return {
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }],
  };
}

/** Anyone who runs a Pod writes Event text, and only a `TextRun` renders no Markdown. It does expand `{{DATE(…)}}`. */
function paragraph(text: string, style: object = {}): object {
  return { type: 'RichTextBlock', inlines: [{ type: 'TextRun', text: text.replaceAll('{{', '{ {'), ...style }] };
}

function fitted(lines: string[], length = 4000): string[] {
  const short = lines.map((it) => cut(it, length));
  return Buffer.byteLength(JSON.stringify(short)) <= MAX_DETAILS_BYTES ? short : fitted(lines, Math.floor(length / 2));
}

import { setTimeout as sleep } from 'node:timers/promises';
import { cut } from '../../text.js';
import { SECOND } from '../../time.js';
import type { AlertMessage, Destination, Outcome } from '../destination.js';
import { endpointAt, type Reply, usualOutcome } from './http.js';
import type { DestinationContext } from './values.js';
import { defanged, signOf, wordingOf } from './wording.js';

const MAX_SECTION = 3000;

/** Slack's own words for a webhook that is gone or barred. Some of them come with a 400. */
const DEAD =
  /^(action_prohibited|channel_not_found|channel_is_archived|invalid_token|no_active_hooks|no_service(_id)?|no_team|team_disabled|posting_to_general_channel_denied)$/;

export function slack({ url }: { url: string }, context: DestinationContext): Destination<AlertMessage> {
  const { post, close } = endpointAt({ url }, context);
  let nextAt = 0;
  return {
    async send(message) {
      // A webhook takes one message a second, and may not show a burst.
      await sleep(Math.max(0, nextAt - performance.now()));
      const outcome = await post({ body: JSON.stringify(payloadOf(message, context.archiveUrl)), outcomeOf });
      nextAt = performance.now() + SECOND;
      return outcome;
    },
    close,
  };
}

function payloadOf(message: AlertMessage, archiveUrl: string): object {
  const { title, details, command, runbook } = wordingOf(message, archiveUrl);
  const headline = `${signOf(message)} ${title}`;
  const body = message.alerts.length === 1 ? [details.join('\n')] : details;
  const code = { type: 'rich_text_preformatted', elements: [{ type: 'text', text: command }] };
  const link = runbook && { type: 'rich_text_section', elements: [{ type: 'link', url: runbook, text: 'Runbook' }] };
  return {
    // What a notification shows.
    text: escaped(headline, 300),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [section(headline), ...body.map(section), { type: 'rich_text', elements: link ? [link, code] : [code] }],
  };
}

/** Anyone who runs a Pod writes Event text, so it is never `mrkdwn`. */
function section(text: string): object {
  return { type: 'section', text: { type: 'plain_text', text: escaped(text, MAX_SECTION), emoji: false } };
}

function escaped(text: string, length: number): string {
  const whole = defanged(text).replaceAll('&', '&amp;');
  return cut(whole, length).replace(/&\w*…$/, '…');
}

function outcomeOf(reply: Reply): Outcome {
  const word = reply.body.trim();
  if (DEAD.test(word)) {
    return {
      kind: 'failed',
      why: `it answered ${reply.status} ${word}. Make a new incoming webhook, and store its URL.`,
    };
  }
  return usualOutcome(reply);
}

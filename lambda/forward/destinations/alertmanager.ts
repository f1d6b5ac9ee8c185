import { formatTime, HOUR, MINUTE } from '../../time.js';
import type { Alert, AlertMessage, Destination, Outcome } from '../destination.js';
import { endpointAt, type Reply, usualOutcome, withPath } from './http.js';
import type { DestinationContext, SettingsOf } from './values.js';
import { commandFor, defanged, exitOf, howOften, titleOf, workloadsOf } from './wording.js';

/** Each run says it again. This long an outage of ours is not taken for the end of an alert. */
const LASTS_MS = 4 * HOUR;

/** Alertmanager notifies of no alert that comes resolved. A test, and what is already over, fire for this long. */
const BRIEF_MS = 5 * MINUTE;

/** An alert ends at least this long ago, since Alertmanager ignores an end that is not past by its own clock. */
const MARGIN_MS = MINUTE;

/** The time by our clock and by Alertmanager's. A proxy may have given the latter, so a time must hold by both. */
interface Now {
  earliest: number;
  latest: number;
}

export function alertmanager(
  { url, headers }: SettingsOf<'alertmanager'>,
  context: DestinationContext,
): Destination<AlertMessage> {
  const { post, close } = endpointAt({ url: withPath(url, '/api/v2/alerts'), headers }, context);
  /** How far its clock is ahead of ours, by its last answer. */
  let skewMs = 0;

  function outcomeOf(reply: Reply): Outcome {
    skewMs = Date.parse(reply.headers.date ?? '') - Date.now() || 0;
    return usualOutcome(reply);
  }

  function postAlerts({ alerts, isTest }: AlertMessage): Promise<Outcome> {
    // Within one request it knows no order, so only the last word on each group goes.
    const lastWords = [...new Map(alerts.map((it) => [it.key, it])).values()];
    const now = { earliest: Date.now() + Math.min(0, skewMs), latest: Date.now() + Math.max(0, skewMs) };
    const body = lastWords.map((it) => ({
      ...postable(it, context.archiveUrl),
      ...timesOf(it, now, isTest || it.late),
    }));
    return post({ body: JSON.stringify(body), outcomeOf });
  }

  return {
    async send(message) {
      const assumed = skewMs;
      const outcome = await postAlerts(message);
      const wasMistimed = outcome.kind === 'sent' && Math.abs(skewMs - assumed) > MARGIN_MS / 2;
      if (!wasMistimed) return outcome;
      const again = await postAlerts(message);
      return again.kind === 'failed' ? { ...again, mayHaveArrived: true } : again;
    },
    close,
  };
}

/**
 * The labels are the alert's identity, so they hold nothing that changes while it fires. Alertmanager's templates put
 * labels and annotations into chat as they are.
 */
function postable(alert: Alert, archiveUrl: string): object {
  const { route, cluster, severity, group, latest } = alert;
  const own = Object.entries(group).map(([field, value]) => [
    field.replace(/^labels\./, 'label_').replace(/\W/g, '_'),
    defanged(value),
  ]);
  return {
    labels: { ...Object.fromEntries(own), alertname: route, cluster, severity },
    annotations: {
      summary: defanged(titleOf(alert)),
      description: defanged([latest.object, latest.message].filter(Boolean).join(': ')),
      occurrences: howOften(alert),
      exit: defanged(exitOf(alert) ?? '') || undefined,
      workloads: defanged(workloadsOf(alert) ?? '') || undefined,
      runbook_url: alert.runbook,
      late: alert.late ? 'true' : undefined,
      expired: alert.expired ? 'true' : undefined,
      command: commandFor([alert], archiveUrl),
    },
  };
}

function timesOf({ status, firstSeen, lastSeen }: Alert, { earliest, latest }: Now, isBrief?: boolean): object {
  const isActive = isBrief || status === 'firing';
  const endsAt = isActive
    ? latest + (isBrief ? BRIEF_MS : LASTS_MS)
    : Math.min(Date.parse(lastSeen), earliest - MARGIN_MS);
  return { startsAt: formatTime(Math.min(Date.parse(firstSeen), endsAt, earliest)), endsAt: formatTime(endsAt) };
}

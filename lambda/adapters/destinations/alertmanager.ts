import type { Alert, AlertMessage, Destination } from '../../archive/destination.js';
import { formatTime, HOUR, MINUTE, SECOND } from '../../time.js';
import type { DestinationContext } from './context.js';
import { Endpoint } from './http.js';
import { serviceOutcome, withPath } from './replies.js';
import { commandFor, defanged, exitOf, howOften, titleOf } from './wording.js';

/** Each run says it again. This long an outage of ours is not taken for the end of an alert. */
const LASTS_MS = 4 * HOUR;
const TEST_LASTS_MS = 5 * MINUTE;

export function alertmanager(
  { url, headers }: { url: string; headers?: Record<string, string> },
  context: DestinationContext,
): Destination<AlertMessage> {
  const endpoint = new Endpoint(withPath(url, '/api/v2/alerts'), headers, context);
  return {
    send({ alerts, isTest }) {
      // Within one request it knows no order, so only the last word on each group goes.
      const latest = [...new Map(alerts.map((it) => [it.key, it])).values()];
      const lastsMs = isTest ? TEST_LASTS_MS : LASTS_MS;
      const body = JSON.stringify(latest.map((it) => postable(it, lastsMs, context.archiveUrl)));
      return endpoint.post({ body, outcomeOf: serviceOutcome });
    },
    close: () => endpoint.close(),
  };
}

/**
 * The labels are the alert's identity, so they hold nothing that changes while it fires. Alertmanager's templates put
 * labels and annotations into chat as they are.
 */
function postable(alert: Alert, lastsMs: number, archiveUrl: string): object {
  const { route, cluster, severity, group, latest } = alert;
  const own = Object.entries(group).map(([field, value]) => [
    field.replace(/^labels\./, 'label_').replace(/\W/g, '_'),
    defanged(value),
  ]);
  const endsAt = Date.now() + (alert.status === 'firing' ? lastsMs : -SECOND);
  return {
    labels: { ...Object.fromEntries(own), alertname: route, cluster, severity },
    annotations: {
      summary: defanged(titleOf(alert)),
      description: defanged([latest.object, latest.message].filter(Boolean).join(': ')),
      occurrences: howOften(alert),
      exit: defanged(exitOf(alert) ?? '') || undefined,
      command: commandFor([alert], archiveUrl),
    },
    startsAt: formatTime(Math.min(Date.parse(alert.firstSeen), endsAt, Date.now())),
    endsAt: formatTime(endsAt),
  };
}

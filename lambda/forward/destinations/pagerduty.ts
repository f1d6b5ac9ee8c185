import { cut } from '../../text.js';
import { type AlertMessage, alertData, type Destination, type Outcome } from '../destination.js';
import { endpointAt, type Reply, usualOutcome } from './http.js';
import type { DestinationContext, SettingsOf } from './values.js';
import { commandFor, defanged, exitOf, howOften, titleOf, workloadsOf } from './wording.js';

const DEFAULT_URL = 'https://events.pagerduty.com/v2/enqueue';
const MAX_SUMMARY = 1024;

export function pagerDuty(
  { routingKey, url = DEFAULT_URL }: SettingsOf<'pagerduty'>,
  context: DestinationContext,
): Destination<AlertMessage> {
  const { post, close } = endpointAt({ url }, context);
  return {
    send(message) {
      const event = { routing_key: routingKey, ...eventOf(message, context.archiveUrl) };
      return post({ body: JSON.stringify(event), outcomeOf });
    },
    close,
  };
}

/** The key makes a repeat join the alert that is open. PagerDuty passes the text on to chat. */
function eventOf({ alerts: [alert] }: AlertMessage, archiveUrl: string): object {
  if (alert.status === 'resolved') return { event_action: 'resolve', dedup_key: alert.key };
  const group = Object.fromEntries(Object.entries(alert.group).map(([field, value]) => [field, defanged(value)]));
  const { namespace, workload, reason } = group;
  const summary = [alert.late && 'Already over', titleOf(alert), exitOf(alert), howOften(alert), workloadsOf(alert)]
    .filter(Boolean)
    .join(' · ');
  const { message = '', object = '', exitReason } = alert.latest;
  const latest = { ...alert.latest, message: defanged(message), exitReason: exitReason && defanged(exitReason) };
  return {
    event_action: 'trigger',
    dedup_key: alert.key,
    client: 'kube-logbook',
    links: alert.runbook === undefined ? undefined : [{ href: alert.runbook, text: 'Runbook' }],
    payload: {
      summary: cut(defanged(summary), MAX_SUMMARY),
      source: alert.cluster,
      severity: alert.severity,
      timestamp: alert.lastSeen,
      component: workload,
      group: namespace,
      class: reason,
      custom_details: {
        ...alertData({ ...alert, group, latest, workloads: alert.workloads?.map(defanged) }),
        object: defanged(object),
        command: commandFor([alert], archiveUrl),
      },
    },
  };
}

function outcomeOf(reply: Reply): Outcome {
  // It answers a wrong key as it does a wrong event, and every later one would be lost too.
  if (reply.status === 400 && /routing.?key/i.test(reply.body)) {
    return { kind: 'failed', why: 'it does not know the routing key. Check routingKey, and for an EU account url.' };
  }
  return usualOutcome(reply);
}

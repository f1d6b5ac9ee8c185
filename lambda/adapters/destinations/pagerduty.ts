import { type AlertMessage, alertData, type Destination, type Outcome } from '../../archive/destination.js';
import { cut } from '../../text.js';
import { Endpoint, type Reply, type Surroundings } from './http.js';
import { serviceOutcome } from './replies.js';
import { commandFor, exitOf, howOften, inert, titleOf } from './wording.js';

const DEFAULT_URL = 'https://events.pagerduty.com/v2/enqueue';
const MAX_SUMMARY = 1024;

export function pagerDuty(
  { routingKey, url = DEFAULT_URL }: { routingKey: string; url?: string },
  surroundings: Surroundings,
): Destination<AlertMessage> {
  const endpoint = new Endpoint(url, undefined, surroundings);
  return {
    send(message) {
      const event = { routing_key: routingKey, ...eventOf(message, surroundings.archiveUrl) };
      return endpoint.post({ body: JSON.stringify(event), judge });
    },
    close: () => endpoint.close(),
  };
}

/** The key makes a repeat join the alert that is open. PagerDuty passes the text on to chat. */
function eventOf({ alerts: [alert] }: AlertMessage, archiveUrl: string): object {
  if (alert.status === 'resolved') return { event_action: 'resolve', dedup_key: alert.key };
  const group = Object.fromEntries(Object.entries(alert.group).map(([field, value]) => [field, inert(value)]));
  const { namespace, workload, reason } = group;
  const summary = [titleOf(alert), exitOf(alert), howOften(alert)].filter(Boolean).join(' · ');
  const { message = '', object = '', exitReason } = alert.latest;
  const latest = { ...alert.latest, message: inert(message), exitReason: exitReason && inert(exitReason) };
  return {
    ...{ event_action: 'trigger', dedup_key: alert.key, client: 'kube-logbook' },
    payload: {
      summary: cut(inert(summary), MAX_SUMMARY),
      ...{ source: alert.cluster, severity: alert.severity, timestamp: alert.lastSeen },
      ...{ component: workload, group: namespace, class: reason },
      custom_details: {
        ...alertData({ ...alert, group, latest }),
        object: inert(object),
        command: commandFor([alert], archiveUrl),
      },
    },
  };
}

function judge(reply: Reply): Outcome {
  // It answers a wrong key as it does a wrong event, and every later one would be lost too.
  if (reply.status === 400 && /routing.?key/i.test(reply.body)) {
    return { kind: 'failed', why: 'it does not know the routing key. Check routingKey, and for an EU account url.' };
  }
  return serviceOutcome(reply);
}

// Which alerts go into one message.

import { groupBy } from '../../lists.js';
import { formatTime } from '../../time.js';
import { type Alert, type AlertMessage, messageId } from '../destination.js';
import type { Traits } from '../routes/destinations.js';
import { foldStorms } from './storms.js';

/** Up to this many alerts of one route are a chat message each. */
const MAX_SINGLES = 3;

const SET_SIZE = 500;

/** It depends on nothing but these alerts, so a retry cuts them the same way. */
export function intoMessages(all: readonly Alert[], style: Traits['alerts']): Alert[][] {
  const alerts = withLate(all);
  if (style === 'set') {
    const length = Math.ceil(alerts.length / SET_SIZE);
    return Array.from({ length }, (_, index) => alerts.slice(index * SET_SIZE, (index + 1) * SET_SIZE));
  }
  const singly = (own: Alert[]): Alert[][] => own.map((it) => [it]);
  if (style === 'each') return singly(alerts);
  const [late, current] = [alerts.filter((it) => it.late), alerts.filter((it) => !it.late)];
  if (style === 'storm')
    return singly([...foldStorms([], late).alerts.map((it) => ({ ...it, late: true })), ...current]);
  const byRoute = [...groupBy(current, ({ route }) => route).values()];
  return [
    ...(late.length > 0 ? [late] : []),
    ...byRoute.flatMap((it) => (it.length > MAX_SINGLES ? [it] : singly(it))),
  ];
}

/** Marks what fired and ended among these alerts, and leaves out the reminders that later news has overtaken. */
function withLate(alerts: readonly Alert[]): Alert[] {
  const late = new Set<Alert>();
  const overtaken = new Set<Alert>();
  for (const own of groupBy(alerts, ({ key }) => key).values()) {
    for (const alert of own.slice(0, -1)) if (alert.isReminder) overtaken.add(alert);
    const kept = own.filter((it) => !overtaken.has(it));
    for (const [index, alert] of kept.entries()) {
      const firing = kept[index - 1];
      if (firing?.status === 'firing' && hasEnded(alert)) late.add(firing).add(alert);
    }
  }
  return alerts.filter((it) => !overtaken.has(it)).map((it) => (late.has(it) ? { ...it, late: true } : it));
}

export const hasEnded = ({ status, routeChanged, expired }: Alert): boolean =>
  status === 'resolved' && !routeChanged && !expired;

export function alertMessageOf(destination: string, own: Alert[]): AlertMessage {
  const alerts = own as AlertMessage['alerts'];
  const [{ cluster, route }] = alerts;
  const id = messageId([destination, ...alerts.map(({ key, status, at }) => `${key} ${status} ${at}`)]);
  const timestamp = formatTime(alerts.reduce((last, { at }) => Math.max(last, Date.parse(at)), 0));
  return { kind: 'alerts', id, timestamp, cluster, route, alerts };
}

/** All that is said about a group stays together, and so in order. */
export function halvesOf(message: AlertMessage): AlertMessage[] {
  const keys = [...new Set(message.alerts.map(({ key }) => key))];
  if (keys.length < 2) return [];
  const first = new Set(keys.slice(0, Math.floor(keys.length / 2)));
  return [true, false].map((isFirst, index) => {
    const alerts = message.alerts.filter(({ key }) => first.has(key) === isFirst) as AlertMessage['alerts'];
    return { ...message, alerts, id: messageId([message.id, index]) };
  });
}

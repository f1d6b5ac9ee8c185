// For a pager, groups that fire at once are one alert, which resolves when the last of them has.

import { counted } from '../../text.js';
import { type Alert, hashOf } from '../destination.js';

export interface Storm {
  alert: Alert;
  /** The keys of its groups that are still firing. */
  members: string[];
}

/** Up to this many groups of one route page one by one. */
const MAX_PAGES = 10;

export function byRoute(alerts: readonly Alert[]): Alert[][] {
  const routes = new Map<string, Alert[]>();
  for (const alert of alerts) {
    const own = routes.get(alert.route) ?? [];
    routes.set(alert.route, own);
    own.push(alert);
  }
  return [...routes.values()];
}

/** `alerts` are those of one moment of the log. */
export function foldStorms(before: readonly Storm[], alerts: readonly Alert[]): { storms: Storm[]; alerts: Alert[] } {
  if (alerts.length === 0) return { storms: [...before], alerts: [] };
  const open = before.map(({ alert, members }) => ({ alert, members: new Set(members) }));
  const passed: Alert[] = [];
  for (const alert of alerts) {
    const storm = open.find(({ members }) => members.has(alert.key));
    if (!storm) passed.push(alert);
    if (!storm || alert.status === 'firing') continue;
    storm.members.delete(alert.key);
    if (storm.members.size === 0) passed.push({ ...storm.alert, status: 'resolved', at: alert.at });
  }

  const bursts = byRoute(passed.filter(isNew)).filter((it) => it.length > MAX_PAGES);
  const begun = bursts.map((it) => ({ alert: stormAlert(it), members: it.map(({ key }) => key) }));
  const folded = new Set(bursts.flat());
  const lasting = open.flatMap(({ alert, members }) => (members.size > 0 ? [{ alert, members: [...members] }] : []));
  return {
    storms: [...lasting, ...begun],
    alerts: [...passed.filter((it) => !folded.has(it)), ...begun.map(({ alert }) => alert)],
  };
}

const isNew = ({ status, isReminder }: Alert): boolean => status === 'firing' && !isReminder;

function stormAlert(alerts: Alert[]): Alert {
  const worst = alerts.toSorted((a, b) => b.occurrences - a.occurrences);
  const { cluster, route, severity, at, group } = worst[0] as Alert;
  const shared = Object.entries(group).filter(([field, value]) => alerts.every((it) => it.group[field] === value));
  const lines = worst.slice(0, MAX_PAGES).map((it) => `${Object.values(it.group).join(' ')} (${it.occurrences})`);
  const firstTimes = alerts.map(({ firstSeen }) => firstSeen).sort();
  const lastTimes = alerts.map(({ lastSeen }) => lastSeen).sort();
  return {
    key: hashOf([cluster, route, at]),
    status: 'firing',
    route,
    severity,
    cluster,
    at,
    group: Object.fromEntries(shared),
    groups: alerts.length,
    occurrences: alerts.reduce((sum, it) => sum + it.occurrences, 0),
    firstSeen: firstTimes[0] ?? at,
    lastSeen: lastTimes.at(-1) ?? at,
    latest: { message: `${lines.join(', ')}, and ${counted(alerts.length - lines.length, 'more group')}` },
  };
}

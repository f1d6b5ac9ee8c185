// For a pager, groups that fire at once are one alert, which resolves when the last of them has.

import { groupBy } from '../../lists.js';
import { counted } from '../../text.js';
import { type Alert, hashOf } from '../destination.js';

export interface Storm {
  alert: Alert;
  /** The keys of its groups that are still firing. */
  members: string[];
}

/** Up to this many groups of one route page one by one. */
const MAX_PAGES = 10;

/** `alerts` are all that one run has for one pager, in order. */
export function foldStorms(before: readonly Storm[], alerts: readonly Alert[]): { storms: Storm[]; alerts: Alert[] } {
  const isNew = ({ status, isReminder }: Alert): boolean => status === 'firing' && !isReminder;
  const firsts = [...groupBy(alerts.filter(isNew), ({ key }) => key).values()].map(([first]) => first as Alert);
  const bursts = [...groupBy(firsts, ({ route }) => route).values()].filter((it) => it.length > MAX_PAGES);

  const open = new Set(before.map(({ alert, members }) => ({ alert, members: new Set(members) })));
  const stormOf = new Map([...open].flatMap((storm) => [...storm.members].map((key) => [key, storm])));
  const begun = new Map(
    bursts.flatMap((burst) => {
      const storm = { alert: stormAlert(burst), members: new Set(burst.map(({ key }) => key)) };
      return burst.map((alert) => [alert, storm]);
    }),
  );
  const passed: Alert[] = [];
  for (const alert of alerts) {
    const storm = begun.get(alert) ?? stormOf.get(alert.key);
    if (!storm) {
      passed.push(alert);
      continue;
    }
    if (!open.has(storm)) passed.push(storm.alert);
    open.add(storm);
    stormOf.set(alert.key, storm);
    if (alert.status === 'firing') continue;
    stormOf.delete(alert.key);
    storm.members.delete(alert.key);
    if (storm.members.size > 0) continue;
    open.delete(storm);
    passed.push({ ...storm.alert, status: 'resolved', at: alert.at });
  }
  return { storms: [...open].map(({ alert, members }) => ({ alert, members: [...members] })), alerts: passed };
}

function stormAlert(alerts: Alert[]): Alert {
  const worst = alerts.toSorted((a, b) => b.occurrences - a.occurrences);
  const { cluster, route, severity, runbook, at, group } = worst[0] as Alert;
  const shared = Object.entries(group).filter(([field, value]) => alerts.every((it) => it.group[field] === value));
  const lines = worst.slice(0, MAX_PAGES).map((it) => `${Object.values(it.group).join(' ')} (${it.occurrences})`);
  const firstTimes = alerts.map(({ firstSeen }) => firstSeen).sort();
  const lastTimes = alerts.map(({ lastSeen }) => lastSeen).sort();
  return {
    key: hashOf([cluster, route, at]),
    status: 'firing',
    route,
    severity,
    runbook,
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

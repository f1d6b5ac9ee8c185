// Which alerts are still worth sending, and in what messages.

import { groupBy } from '../../lists.js';
import { counted } from '../../text.js';
import { MINUTE } from '../../time.js';
import { type Alert, hashOf } from '../destination.js';
import type { Traits } from '../routes/destinations.js';

/** An alert that waits. `isKnown`: the destination may already hold its group as firing. */
export type Notice = Alert & { isKnown?: boolean };

export interface Outbox {
  /** In the order of sending. */
  messages: Notice[][];
  /** Resolutions that wait for the archive to catch up. */
  held: Notice[];
}

export interface Situation {
  now: number;
  /** The archive says nothing of the last minutes. */
  isLagging: boolean;
  /** The groups that are firing, as they now stand. */
  firing(): Alert[];
}

/** A destination that is away for longer gets what is still true, and not all that happened. */
const STALE_MS = 15 * MINUTE;

/** Up to this many alerts of one route are a chat message each. */
const MAX_SINGLES = 3;

const SET_SIZE = 500;

/**
 * The outbox with new alerts in it. Its first `unsure` messages may have arrived, so while all that they say is true
 * they stay as they are, and keep their ids.
 */
export function updateOutbox(
  { messages, held, unsure }: Outbox & { unsure: number },
  alerts: readonly Alert[],
  style: Traits['alerts'],
  situation: Situation,
): Outbox & { unsure: number } {
  const tried = messages.slice(0, unsure);
  const waiting = [...messages.flat(), ...held, ...alerts];
  const notices = stillTrue(waiting, new Set(tried.flat()), situation);

  const left = new Set(notices);
  const firstOutdated = tried.findIndex((message) => !message.every((it) => left.has(it)));
  const kept = firstOutdated < 0 ? tried : tried.slice(0, firstOutdated);
  for (const notice of kept.flat()) left.delete(notice);
  const regrouped = new Set(tried.slice(kept.length).flat());
  const rest = [...left].map((it) => (regrouped.has(it) ? { ...it, isKnown: true } : it));

  const isHeld = ({ status }: Notice): boolean => situation.isLagging && status === 'resolved';
  const fresh = intoMessages(
    rest.filter((it) => !isHeld(it)),
    style,
  );
  return { messages: [...kept, ...fresh], held: rest.filter(isHeld), unsure: kept.length };
}

/** Of each group whose news is old, only the last word, and not even that if it ends what was never told. */
function stillTrue(notices: readonly Notice[], tried: ReadonlySet<Notice>, situation: Situation): Notice[] {
  const { now, isLagging } = situation;
  const histories = new Map<string, { last: Notice; isStale: boolean; isKnown: boolean }>();
  for (const notice of notices) {
    const history = histories.get(notice.key) ?? {
      last: notice,
      isStale: isLagging || now - Date.parse(notice.at) > STALE_MS,
      isKnown: notice.status === 'resolved' || Boolean(notice.isKnown ?? notice.isReminder),
    };
    histories.set(notice.key, { ...history, last: notice, isKnown: history.isKnown || tried.has(notice) });
  }

  const isAnyStale = [...histories.values()].some(({ isStale }) => isStale);
  const current = new Map(isAnyStale ? situation.firing().map((alert) => [alert.key, alert]) : []);
  return notices.flatMap((notice) => {
    const { last, isStale, isKnown } = histories.get(notice.key) ?? {};
    if (!isStale) return [notice];
    if (notice !== last) return [];
    if (notice.status === 'resolved') return isKnown ? [notice] : [];
    if (tried.has(notice)) return [notice];
    return [{ ...notice, ...current.get(notice.key), isKnown, isReminder: notice.isReminder && isKnown }];
  });
}

export function intoMessages(notices: readonly Notice[], style: Traits['alerts']): Notice[][] {
  if (style === 'digest') return byRoute(notices).flatMap((it) => (it.length > MAX_SINGLES ? [it] : singly(it)));
  if (style !== 'set') return singly(notices);
  return Array.from({ length: Math.ceil(notices.length / SET_SIZE) }, (_, index) =>
    notices.slice(index * SET_SIZE, (index + 1) * SET_SIZE),
  );
}

const singly = (notices: readonly Notice[]): Notice[][] => notices.map((it) => [it]);

/** For a pager, groups that fire at once are one alert, which resolves when the last of them has. */
export interface Storm {
  alert: Alert;
  /** The keys of its groups that are still firing. */
  members: string[];
}

/** Up to this many groups of one route page one by one. */
const MAX_PAGES = 10;

const byRoute = (alerts: readonly Alert[]): Alert[][] => [...groupBy(alerts, ({ route }) => route).values()];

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

// What alerts say to people. Every function here gives plain text, which each destination then makes safe in its own way.

import { groupBy } from '../../lists.js';
import { counted, cut, formatCount, printable } from '../../text.js';
import { formatDuration, formatUtc, MINUTE } from '../../time.js';
import type { Alert, AlertMessage } from '../destination.js';

export interface Wording {
  /** It holds no Event text. */
  heading: string;
  /** What and where, on one line. */
  title: string;
  details: string[];
  command: string;
  /** A link from the routes file. */
  runbook?: string;
}

const DIGEST_LINES = 15;

export function wordingOf({ alerts: all, cluster }: AlertMessage, archiveUrl: string): Wording {
  const command = commandFor(all, archiveUrl);
  // Of what is already over, the end says all.
  const ends = new Set(all.flatMap(({ status, key }) => (status === 'resolved' ? key : [])));
  const told = all.filter(({ late, status, key }) => !(late && status === 'firing' && ends.has(key)));
  // Of a group that is there twice, the last word counts.
  const alerts = [...new Map(told.map((it) => [it.key, it])).values()];
  const [alert] = alerts as [Alert];
  const route = alerts.every((it) => it.route === alert.route) ? alert.route : 'Alerts';
  const runbook = alerts.every((it) => it.runbook === alert.runbook) ? alert.runbook : undefined;
  if (alerts.length === 1) {
    const state = stateOf(alert);
    const heading = `${state}: ${route} in ${cluster}`;
    return { heading, title: `${state}: ${titleOf(alert)}`, details: detailsOf(alert), command, runbook };
  }
  const byState = groupBy(alerts, (it) => stateOf({ ...it, isReminder: false }));
  const tally = Object.entries(TALLIED).flatMap(([state, words]) => {
    const { length } = byState.get(state) ?? [];
    return length > 0 ? `${counted(length, 'group')} ${words}` : [];
  });
  const heading = `${route} in ${cluster}: ${tally.join(', ')}`;
  return { heading, title: heading, details: digestOf(alerts), command, runbook };
}

const TALLIED = {
  Firing: 'firing',
  Resolved: 'resolved',
  'Already over': 'already over',
  Expired: 'expired',
  'Route changed': 'closed as the route changed',
};

function stateOf({ status, isReminder, routeChanged, expired, late }: Alert): string {
  if (routeChanged) return 'Route changed';
  if (expired) return 'Expired';
  if (late) return 'Already over';
  if (status === 'resolved') return 'Resolved';
  return isReminder ? 'Still firing' : 'Firing';
}

export function signOf({ alerts }: AlertMessage): string {
  if (alerts.some(({ status, late }) => status === 'firing' && !late)) return '🔴';
  if (alerts.some(({ late }) => late)) return '🟡';
  return alerts.some(({ routeChanged, expired }) => routeChanged || expired) ? '⚪' : '✅';
}

export function titleOf(alert: Alert): string {
  const { reason, namespace, workload, ...others } = alert.group;
  const what =
    alert.groups === undefined
      ? (reason ?? alert.route)
      : `${counted(alert.groups, 'group')} of ${alert.route} at once`;
  const place = [namespace, workload].filter(Boolean).join('/');
  const more = Object.entries(others).map(([field, value]) => `${field}=${value}`);
  const where = [place, ...more].filter(Boolean).join(' ');
  return printable(`${what}${where ? ` on ${where}` : ''} in ${alert.cluster}`);
}

export function exitOf({ latest: { exitReason, exitCode } }: Alert): string | undefined {
  const parts = [exitReason, exitCode === undefined ? undefined : `code ${exitCode}`].filter(Boolean);
  return parts.length > 0 ? printable(parts.join(', ')) : undefined;
}

const LISTED_WORKLOADS = 20;

export function workloadsOf({ workloads = [] }: Alert): string | undefined {
  const rest = workloads.length - LISTED_WORKLOADS;
  const names = [...workloads.slice(0, LISTED_WORKLOADS), ...(rest > 0 ? [`and ${formatCount(rest)} more`] : [])];
  return names.length > 0 ? printable(`Workloads: ${names.join(', ')}`) : undefined;
}

export function howOften({ occurrences, firstSeen, lastSeen }: Alert): string {
  return `${counted(occurrences, 'time')} since ${readableTime(firstSeen)}, last at ${readableTime(lastSeen)}`;
}

const readableTime = (time: string): string => `${formatUtc(time)} UTC`;

function detailsOf(alert: Alert): string[] {
  const { object, message } = alert.latest;
  const exit = exitOf(alert);
  const quiet = formatDuration(Date.parse(alert.at) - Date.parse(alert.lastSeen));
  const isOver = alert.status === 'resolved' && !alert.routeChanged && !alert.expired;
  const end = alert.endedBy === undefined ? `, then quiet for ${quiet}` : printable(`, then ended by ${alert.endedBy}`);
  return [
    printable([object, message].filter(Boolean).join(': ')),
    exit === undefined ? '' : `Last exit: ${exit}`,
    workloadsOf(alert) ?? '',
    `${howOften(alert)}${isOver ? end : ''}`,
    alert.expired ? 'This alert is closed after a day with no news. Nothing shows that the trouble is over.' : '',
    alert.routeChanged ? 'This alert is closed because its route was edited or removed. The trouble may go on.' : '',
    `Route: ${alert.route}`,
  ].filter(Boolean);
}

/** The groups that are firing, the busiest first. */
function digestOf(alerts: readonly Alert[]): string[] {
  const latest = alerts.toSorted((a, b) => a.status.localeCompare(b.status) || b.occurrences - a.occurrences);
  const lines = latest.slice(0, DIGEST_LINES).map((alert) => {
    const exit = exitOf(alert);
    const count = `${counted(alert.occurrences, 'time')} since ${readableTime(alert.firstSeen)}`;
    const message = printable(alert.latest.message ?? '');
    const parts = [`${stateOf(alert)}: ${cut(titleOf(alert), 150)}`, count, exit && cut(exit, 40), cut(message, 100)];
    return parts.filter(Boolean).join(' · ');
  });
  const rest = latest.length - lines.length;
  return rest > 0 ? [...lines, `… and ${formatCount(rest)} more`] : lines;
}

/** People paste it into a shell, so Event text goes in only where it is a plain name. */
const PLAIN_NAME = /^[A-Za-z0-9][A-Za-z0-9._-]*$/;

export function commandFor(alerts: readonly Alert[], archiveUrl: string): string {
  const [first] = alerts as [Alert];
  const shared = (field: string, prefix: string): string | undefined => {
    const value = first.group[field] ?? '';
    return PLAIN_NAME.test(value) && alerts.every(({ group }) => group[field] === value) ? prefix + value : undefined;
  };
  const since = alerts.reduce(
    (earliest, { firstSeen }) => Math.min(earliest, Date.parse(firstSeen)),
    Date.parse(first.at),
  );
  const archive = /^[\w./:=-]+$/.test(archiveUrl) ? archiveUrl : `'${archiveUrl.replaceAll("'", "'\\''")}'`;
  const isNode = alerts.every(({ workloads, latest }) => workloads ?? latest.object?.startsWith('Node/'));
  const isOfNode = isNode && first.group.namespace === undefined;
  const subject = shared('workload', isOfNode ? '--for node/' : '--for workload/') ?? shared('node', '--for node/');
  const words = [
    `kube-logbook events --cluster ${first.cluster}`,
    shared('namespace', '-n '),
    // Of one workload, all else that happened to it explains the alert. Of more, it would bury it.
    subject ?? shared('reason', '--reason '),
    `--since ${new Date(since - 10 * MINUTE).toISOString().slice(0, 19)}Z --archive ${archive}`,
  ];
  return words.filter(Boolean).join(' ');
}

/** For a reader that passes text into a chat's markup as it is. */
export function defanged(text: string): string {
  return unlinked(text)
    .replaceAll('<', '‹')
    .replaceAll('>', '›')
    .replace(/(?<!\w)@/g, '＠');
}

/** For a reader that makes a link of anything that looks like one, and cannot be told not to. */
export function unlinked(text: string): string {
  return text.replaceAll('://', '[:]//').replace(/\bwww\./gi, 'www[.]');
}

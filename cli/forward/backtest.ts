import { LogbookError } from '../../lambda/errors.js';
import { type Backtest, backtest } from '../../lambda/forward/backtest.js';
import { type Alert, alertData } from '../../lambda/forward/destination.js';
import { titleOf } from '../../lambda/forward/destinations/wording.js';
import type { Routes } from '../../lambda/forward/routes/compile.js';
import { describeGap } from '../../lambda/log/gap.js';
import { latestCheckpoint } from '../../lambda/log/status.js';
import { emptyArchiveMessage, openStorage, selectClusters } from '../../lambda/stores/open.js';
import { counted, formatCount } from '../../lambda/text.js';
import { formatTime, HOUR } from '../../lambda/time.js';
import type { ForwardFlags } from '../flags.js';
import { Columns } from '../output/columns.js';
import { note, print, printJson, showProgress } from '../terminal.js';

export async function runBacktest(flags: ForwardFlags, { alertRoutes }: Routes): Promise<number> {
  if (alertRoutes.length === 0) {
    throw new LogbookError(
      `no route in ${flags.routes} has an alert, so there is nothing to backtest. Add "alert: {}" to one.`,
    );
  }
  const range = { since: flags.since ?? 0, until: flags.until };
  const storage = await openStorage(flags);
  const clusters = await selectClusters(storage, flags.cluster);
  if (clusters.length === 0) note(emptyArchiveMessage(storage));

  const results: Backtest[] = [];
  for (const cluster of clusters) {
    const end = await latestCheckpoint(storage, cluster);
    if (!end) {
      note(`${cluster}: has only imports, which raise no alerts.`);
      continue;
    }
    const onBatch = (time: number): void => showProgress(`${cluster}: read until ${formatTime(time)}`);
    const result = await backtest({ archive: storage.archive, cluster, end }, alertRoutes, range, onBatch);
    noteCoverage(cluster, result, range.since);
    results.push(result);
  }

  const alerts = results.flatMap((it) => it.alerts).sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  if (flags.json) printJson(alerts.map(alertData));
  else if (alerts.length > 0) print(new Columns().format([HEADINGS, ...alerts.map(rowOf)]).join('\n'));
  for (const { name } of alertRoutes) {
    if (results.every(({ unmatched }) => unmatched.includes(name))) note(`${name}: matched no record.`);
    else if (!flags.json) note(`${name}: ${tally(alerts.filter(({ route }) => route === name))}.`);
  }
  return 0;
}

/** An answer from part of the range must not pass for the whole. */
function noteCoverage(cluster: string, { from, gaps, lostBatches }: Backtest, since: number): void {
  if (from === undefined) note(`${cluster}: no batch was collected in that time.`);
  else if (from > since + HOUR) note(`${cluster}: the first batch in that time is of ${formatTime(from)}.`);
  for (const gap of gaps) note(`${cluster}: Events may be missing in a gap: ${describeGap(gap)}.`);
  if (lostBatches > 0)
    note(`${cluster}: the archive lacks ${counted(lostBatches, 'batch')}. Run "kube-logbook verify".`);
}

const HEADINGS = ['TIME', 'ROUTE', 'STATUS', 'ALERT', 'TIMES', 'MESSAGE'];

function rowOf(alert: Alert): string[] {
  const { at, route, status, isReminder, occurrences, latest } = alert;
  return [
    `${at.slice(0, 19)}Z`,
    route,
    isReminder ? 'reminder' : status,
    titleOf(alert),
    formatCount(occurrences),
    latest.message ?? '',
  ];
}

function tally(alerts: Alert[]): string {
  const firing = alerts.filter(({ status }) => status === 'firing');
  const reminders = firing.filter(({ isReminder }) => isReminder).length;
  const groups = new Set(firing.map(({ key }) => key)).size;
  return `fired ${counted(firing.length - reminders, 'time')} for ${counted(groups, 'group')}, with ${counted(reminders, 'reminder')}`;
}

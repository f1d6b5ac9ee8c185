import { DeniedError, LogbookError } from '../../lambda/errors.js';
import type { Addressed } from '../../lambda/forward/alerts/engine.js';
import { readSilences } from '../../lambda/forward/alerts/silences.js';
import { type Backtest, backtest } from '../../lambda/forward/backtest.js';
import { type Alert, alertData } from '../../lambda/forward/destination.js';
import { titleOf } from '../../lambda/forward/destinations/wording.js';
import type { Routes } from '../../lambda/forward/routes/compile.js';
import { describeUnlabelled } from '../../lambda/forward/state/status.js';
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
    const { silences = [] } = (await readSilences(storage.memory, cluster).catch(withoutSilences))?.value ?? {};
    const result = await backtest(
      { archive: storage.archive, cluster, end },
      { routes: alertRoutes, silences },
      { ...range, onBatch },
    );
    noteCoverage(cluster, result, range.since);
    results.push(result);
  }

  const said = results.flatMap((it) => it.said).sort((a, b) => Date.parse(a.alert.at) - Date.parse(b.alert.at));
  const alerts = said.map(({ alert }) => alert);
  if (flags.json) printJson(said.map(({ alert, to }) => ({ ...alertData(alert), to })));
  else if (said.length > 0) print(new Columns().format([HEADINGS, ...said.map(rowOf)]).join('\n'));
  for (const { name } of alertRoutes) {
    if (results.every(({ unmatched }) => unmatched.includes(name))) note(`${name}: matched no record.`);
    else if (!flags.json) note(`${name}: ${tally(alerts.filter(({ route }) => route === name))}.`);
  }
  return 0;
}

function withoutSilences(error: unknown): undefined {
  if (!(error instanceof DeniedError)) throw error;
  note(`Any silences are left out: ${error.message}`);
}

/** An answer from part of the range must not pass for the whole. */
function noteCoverage(cluster: string, { from, gaps, lostBatches, unlabelled }: Backtest, since: number): void {
  if (from === undefined) note(`${cluster}: no batch was collected in that time.`);
  else if (from > since + HOUR) note(`${cluster}: the first batch in that time is of ${formatTime(from)}.`);
  if (unlabelled > 0) note(`${cluster}: ${describeUnlabelled(unlabelled)}`);
  for (const gap of gaps) note(`${cluster}: Events may be missing in a gap: ${describeGap(gap)}.`);
  if (lostBatches > 0)
    note(`${cluster}: the archive lacks ${counted(lostBatches, 'batch')}. Run "kube-logbook verify".`);
}

const HEADINGS = ['TIME', 'ROUTE', 'TO', 'STATUS', 'ALERT', 'TIMES', 'MESSAGE'];

function rowOf({ alert, to }: Addressed): string[] {
  const { at, route, occurrences, latest } = alert;
  const status = alert.expired ? 'expired' : alert.status;
  return [
    `${at.slice(0, 19)}Z`,
    route,
    to.join(','),
    alert.isReminder ? 'reminder' : `${status}${alert.late ? ', late' : ''}`,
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

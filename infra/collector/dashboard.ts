import { Stack } from 'aws-cdk-lib';
import { AlarmWidget, Dashboard, GraphWidget, type IAlarm, LogQueryWidget } from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct } from 'constructs';
import type { Job } from '../job.js';
import { resourceName } from '../names.js';

const FAILED_RUNS = [
  'fields @timestamp, trigger, error',
  'filter ispresent(error)',
  'sort @timestamp desc',
  'limit 20',
];

export function addDashboard(scope: Construct, cluster: string, job: Job, lag: IAlarm, gaps: IAlarm): void {
  const size = { width: 12, height: 6 };
  const events = { left: [job.metric('EventsSeen')], right: [job.metric('EventsArchived')] };
  const runs = { left: [job.function.metricDuration()], right: [job.function.metricErrors()] };
  const log = { logGroupNames: [job.logGroup.logGroupName], queryLines: FAILED_RUNS };
  // A dashboard's name is unique across an account's regions.
  const dashboardName = `${resourceName(cluster)}-${Stack.of(scope).region}`;
  // It begins a new row after each 24 of width.
  new Dashboard(scope, 'Dashboard', { dashboardName }).addWidgets(
    new AlarmWidget({ ...size, title: 'Checkpoint lag', alarm: lag }),
    new AlarmWidget({ ...size, title: 'Gaps', alarm: gaps }),
    new GraphWidget({ ...size, title: 'Events seen and archived', ...events }),
    new GraphWidget({ ...size, title: 'Duration and failed runs', ...runs }),
    new LogQueryWidget({ width: 24, title: 'Why runs failed', ...log }),
  );
}

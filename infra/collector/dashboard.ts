import { Stack } from 'aws-cdk-lib';
import {
  AlarmWidget,
  Dashboard,
  GraphWidget,
  type IAlarm,
  type IMetric,
  LogQueryWidget,
} from 'aws-cdk-lib/aws-cloudwatch';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { resourceName } from '../names.js';

/** What the dashboard shows of a collector. */
interface Collector extends Construct {
  cluster: string;
  function: IFunction;
  logGroup: ILogGroup;
  lagAlarm: IAlarm;
  gapAlarm: IAlarm;
  metricEventsSeen(): IMetric;
  metricEventsArchived(): IMetric;
}

export function addDashboard(collector: Collector): void {
  const size = { width: 12, height: 6 };
  const events = { left: [collector.metricEventsSeen()], right: [collector.metricEventsArchived()] };
  const runs = { left: [collector.function.metricDuration()], right: [collector.function.metricErrors()] };
  new Dashboard(collector, 'Dashboard', {
    // A dashboard's name is unique across an account's regions.
    dashboardName: `${resourceName(collector.cluster)}-${Stack.of(collector).region}`,
    widgets: [
      [
        new AlarmWidget({ ...size, title: 'Checkpoint lag', alarm: collector.lagAlarm }),
        new AlarmWidget({ ...size, title: 'Gaps', alarm: collector.gapAlarm }),
      ],
      [
        new GraphWidget({ ...size, title: 'Events seen and archived', ...events }),
        new GraphWidget({ ...size, title: 'Duration and failed runs', ...runs }),
      ],
      [
        new LogQueryWidget({
          width: 24,
          title: 'Why runs failed',
          logGroupNames: [collector.logGroup.logGroupName],
          queryLines: [
            'fields @timestamp, trigger, error',
            'filter ispresent(error)',
            'sort @timestamp desc',
            'limit 20',
          ],
        }),
      ],
    ],
  });
}

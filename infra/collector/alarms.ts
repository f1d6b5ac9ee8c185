import { Annotations } from 'aws-cdk-lib';
import { Alarm, ComparisonOperator, type Metric, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { maxLag } from '../../lambda/log/checkpoint.js';
import { formatDuration, SECOND } from '../../lambda/time.js';
import { resourceName } from '../names.js';
import type { CollectorSettings } from '../settings.js';
import { alarmTopics, NOTIFY_NOBODY, notify, type TopicProps } from '../topics.js';

export interface CollectorAlarmsProps {
  recipients: TopicProps;
  settings: CollectorSettings;
  lag: Metric;
  gaps: Metric;
  logGroupName: string;
  statusCommand: string;
}

export class CollectorAlarms extends Construct {
  readonly lag: Alarm;
  readonly gaps: Alarm;
  readonly topics: ITopic[];

  constructor(scope: Construct, id: string, props: CollectorAlarmsProps) {
    super(scope, id);
    const { recipients, settings, lag, gaps, logGroupName, statusCommand } = props;
    const { cluster, interval } = settings;
    this.topics = alarmTopics(this, recipients);

    this.lag = new Alarm(this, 'Lag', {
      alarmName: `${resourceName(cluster)}-lag`,
      alarmDescription:
        `Events of ${cluster} have not been archived for over ${formatDuration(maxLag(interval))}, and are lost once they expire. ` +
        `First check "error" in the newest line of the log group ${logGroupName}: it names the cause and the fix. ` +
        'If there is no new line, check that the schedule is enabled and the function is not throttled.',
      metric: lag,
      threshold: maxLag(interval) / SECOND,
      comparisonOperator: ComparisonOperator.GREATER_THAN_THRESHOLD,
      evaluationPeriods: 3,
      // A collector that does not run reports nothing.
      treatMissingData: TreatMissingData.BREACHING,
    });
    this.gaps = new Alarm(this, 'Gaps', {
      alarmName: `${resourceName(cluster)}-gaps`,
      alarmDescription:
        `Some Events of ${cluster} may be missing from the archive. Collection goes on, and this alarm clears by itself. ` +
        `First check the gap's reason and its times with: ${statusCommand}`,
      metric: gaps,
      threshold: 0,
      comparisonOperator: ComparisonOperator.GREATER_THAN_THRESHOLD,
      // A point in embedded format can arrive after its own period was judged.
      evaluationPeriods: 5,
      datapointsToAlarm: 1,
      treatMissingData: TreatMissingData.NOT_BREACHING,
    });
    for (const alarm of [this.lag, this.gaps]) notify(alarm, this.topics);
    if (this.topics.length === 0) Annotations.of(this).addInfo(NOTIFY_NOBODY);
  }
}

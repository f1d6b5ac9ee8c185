import { Annotations, Aws, Stack } from 'aws-cdk-lib';
import { Alarm, type AlarmProps, ComparisonOperator, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { type ITopic, Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import type { Construct } from 'constructs';
import { UsageError } from '../lambda/errors.js';
import { addToKeyPolicy } from './resource-policy.js';

/** Whom the alarms notify. An archive with none of these takes those of the first collector in its stack. */
export interface AlarmOptions {
  /**
   * An address that gets each alarm and each recovery, once it has confirmed its subscription.
   * @default - none
   */
  readonly alarmEmail?: string;
  /**
   * An existing SNS topic that gets each alarm and each recovery.
   * @default - none
   */
  readonly alarmTopicArn?: string;
  /**
   * In place of `alarmTopicArn`. It must not be encrypted with `alias/aws/sns`, which CloudWatch cannot use.
   * @default - none
   */
  readonly alarmTopic?: ITopic;
}

type AlarmSpec = Pick<AlarmProps, 'alarmName' | 'alarmDescription' | 'metric' | 'evaluationPeriods'>;

/** The alarms of a collector, or of an archive's own jobs, and whom they notify. */
export class Alarms {
  readonly #scope: Construct;
  readonly #alarms: Alarm[] = [];
  #topics: readonly ITopic[];
  /** Such a collector makes its own remark if it notifies nobody. */
  #hasCollectorInStack = false;

  constructor(scope: Construct, options: AlarmOptions, key: IKey | undefined) {
    this.#scope = scope;
    this.#topics = topicsOf(scope, options, key);
    scope.node.addValidation({ validate: () => this.#remarkIfSilent() });
  }

  /** It fires without data too, since a function that does not run reports nothing. */
  addLag(scope: Construct, spec: AlarmSpec & { threshold: number }): Alarm {
    return this.#add(scope, 'Lag', { ...spec, treatMissingData: TreatMissingData.BREACHING });
  }

  /** One point in any of its periods fires it, since a point can arrive after its own period was judged. */
  addLoss(scope: Construct, id: string, spec: AlarmSpec): Alarm {
    const anyPoint = { threshold: 0, datapointsToAlarm: 1, treatMissingData: TreatMissingData.NOT_BREACHING };
    return this.#add(scope, id, { ...spec, ...anyPoint });
  }

  /**
   * With no topics of its own, an archive takes those of the first collector in its stack that has any. Another
   * stack's would be a cycle.
   */
  fallBackOn(collector: Alarms): void {
    if (this.#topics.length > 0 || Stack.of(collector.#scope) !== Stack.of(this.#scope)) return;
    this.#hasCollectorInStack = true;
    this.#topics = collector.#topics;
    for (const alarm of this.#alarms) this.#notify(alarm);
  }

  #add(scope: Construct, id: string, props: AlarmProps): Alarm {
    const alarm = new Alarm(scope, id, { ...props, comparisonOperator: ComparisonOperator.GREATER_THAN_THRESHOLD });
    this.#alarms.push(alarm);
    this.#notify(alarm);
    return alarm;
  }

  #notify(alarm: Alarm): void {
    for (const action of this.#topics.map((topic) => new SnsAction(topic))) {
      alarm.addAlarmAction(action);
      alarm.addOkAction(action);
    }
  }

  #remarkIfSilent(): string[] {
    const isSilent = this.#alarms.length > 0 && this.#topics.length === 0 && !this.#hasCollectorInStack;
    if (isSilent) Annotations.of(this.#scope).addInfo('The alarms notify nobody. Set alarmEmail or alarmTopicArn.');
    return [];
  }
}

function topicsOf(scope: Construct, options: AlarmOptions, key: IKey | undefined): ITopic[] {
  const { alarmEmail, alarmTopicArn, alarmTopic } = options;
  const givenKey = alarmTopic?.masterKey;
  if (givenKey?.keyArn.endsWith('alias/aws/sns')) {
    throw new UsageError(
      'alarmTopic is encrypted with alias/aws/sns, which CloudWatch cannot use, so no alarm would reach it. Give it a key of your own, or none.',
    );
  }
  if (givenKey) allowAlarms(scope, givenKey);
  return [
    ...(alarmEmail ? [emailTopic(scope, alarmEmail, key)] : []),
    ...(alarmTopicArn ? [Topic.fromTopicArn(scope, 'GivenTopic', alarmTopicArn)] : []),
    ...(alarmTopic ? [alarmTopic] : []),
  ];
}

/** With no `key` it is not encrypted: CloudWatch cannot use SNS's own key, and an alarm holds no Event text. */
function emailTopic(scope: Construct, address: string, key: IKey | undefined): ITopic {
  const topic = new Topic(scope, 'Topic', { enforceSSL: true, masterKey: key });
  topic.addSubscription(new EmailSubscription(address));
  // The policy for TLS replaces the default one, which is what lets CloudWatch publish.
  topic.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
      actions: ['sns:Publish'],
      resources: [topic.topicArn],
      conditions: { StringEquals: { 'aws:SourceAccount': Aws.ACCOUNT_ID } },
    }),
  );
  if (key) allowAlarms(scope, key);
  return topic;
}

/** For a topic that alarms publish to. */
function allowAlarms(scope: Construct, key: IKey): void {
  addToKeyPolicy(key, new ServicePrincipal('cloudwatch.amazonaws.com'), ['kms:GenerateDataKey*', 'kms:Decrypt'], {
    StringEquals: { 'aws:SourceAccount': Stack.of(scope).account },
  });
}

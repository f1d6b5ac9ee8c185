import { Annotations, Stack } from 'aws-cdk-lib';
import type { Alarm } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import { alarmTopics, NOTIFY_NOBODY, notify, type TopicProps } from '../topics.js';

/** Whom the alarms of an archive's own jobs notify. */
export class ArchiveAlarms {
  readonly #archive: Construct;
  readonly #alarms: Alarm[] = [];
  #topics: readonly ITopic[];
  /** Such a collector makes its own remark if it notifies nobody. */
  #hasCollectorInStack = false;

  constructor(archive: Construct, recipients: TopicProps) {
    this.#archive = archive;
    this.#topics = alarmTopics(archive, recipients);
    archive.node.addValidation({ validate: () => this.#remarkIfSilent() });
  }

  add(alarm: Alarm): void {
    this.#alarms.push(alarm);
    notify(alarm, this.#topics);
  }

  /**
   * With no topics of its own, the archive takes those of the first collector in its stack that has any. Another
   * stack's would be a cycle.
   */
  offerTopics(collector: Construct, topics: readonly ITopic[]): void {
    if (this.#topics.length > 0 || Stack.of(collector) !== Stack.of(this.#archive)) return;
    this.#hasCollectorInStack = true;
    this.#topics = topics;
    for (const alarm of this.#alarms) notify(alarm, topics);
  }

  #remarkIfSilent(): string[] {
    const isSilent = this.#alarms.length > 0 && this.#topics.length === 0;
    if (isSilent && !this.#hasCollectorInStack) Annotations.of(this.#archive).addInfo(NOTIFY_NOBODY);
    return [];
  }
}

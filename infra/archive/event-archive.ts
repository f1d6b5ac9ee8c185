import { CfnOutput, type ResourceEnvironment, Stack } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { Grant, IGrantable } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Bucket, type IBucket, type LifecycleRule } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import type { Deployment } from '../../lambda/catalog/deployment.js';
import { ATHENA_NAME_START, databaseOf } from '../../lambda/catalog/projection.js';
import { UsageError } from '../../lambda/errors.js';
import { CLUSTER_NAME } from '../../lambda/log/keys.js';
import { DeploymentParameter } from '../deployment-parameter.js';
import { slugOf } from '../names.js';
import type { EventArchiveProps } from '../props.js';
import type { Job } from '../scheduled-function.js';
import { parseArchiveSettings } from '../settings.js';
import { applyStandards, resolveStandards, type Standards } from '../standards.js';
import { ArchiveAlarms } from './alarms.js';
import { Catalog } from './catalog.js';
import { Compactor } from './compactor.js';
import { ImportedArchive } from './imported-archive.js';
import { groupWriters, Members } from './members.js';
import { Readers } from './readers.js';
import { Sharing } from './sharing.js';
import { archiveBucket, checkpointTable } from './storage.js';
import type { EventArchiveAttributes, IEventArchive, Writer } from './types.js';
import { Workgroup } from './workgroup.js';

/** Where the Events of one or more clusters are kept and queried. The bucket and the table outlive the stack. */
export class EventArchive extends Construct implements IEventArchive {
  /** An archive that is in another app, account or region. It must allow this account with `allowWriter`. */
  static fromAttributes(scope: Construct, id: string, attributes: EventArchiveAttributes): IEventArchive {
    return new ImportedArchive(scope, id, attributes);
  }

  readonly bucket: IBucket;
  readonly table: ITable;
  readonly url: string;
  readonly env: ResourceEnvironment;
  readonly encryptionKey?: IKey;
  /** What `--from` takes. */
  readonly name: string;
  readonly databaseName: string;
  readonly workgroupName: string;
  /** Absent with `compact: false`. */
  readonly compactor?: Compactor;
  /** @internal */
  readonly _readers: Readers;
  /** @internal */
  readonly _standards: Standards;
  /** @internal */
  readonly _location: Deployment['archive'];
  /** @internal */
  readonly _alarms: ArchiveAlarms;
  readonly #members: Members;
  readonly #sharing: Sharing;
  readonly #parameter: DeploymentParameter;

  constructor(scope: Construct, id: string, props: EventArchiveProps = {}) {
    super(scope, id);
    const settings = parseArchiveSettings(props);
    const { firstDay, extraClusters, scanLimitGb, compact } = settings;
    const stack = Stack.of(this);
    // A nested stack has no name until it is deployed.
    const name = props.name ?? (stack.nested ? stack.node.path : stack.stackName);
    const slug = slugOf(name);
    this.name = CLUSTER_NAME.test(name) ? name : slug.replace(/^-+/, '');
    this.env = { account: stack.account, region: stack.region };
    this._standards = resolveStandards(this, props);
    const { key } = this._standards;
    this.encryptionKey = key;

    this.bucket = archiveBucket(this, settings, props.bucket, key);
    const table = checkpointTable(this, key);
    this.table = table;
    this.url = `s3://${this.bucket.bucketName}`;
    this.workgroupName = ATHENA_NAME_START + slug;
    this.databaseName = databaseOf(this.workgroupName);
    this.#members = new Members(stack.account);
    this.#sharing = new Sharing(this, table);
    this._alarms = new ArchiveAlarms(this, { ...settings, alarmTopic: props.alarmTopic, key });

    const { bucket, url, databaseName, workgroupName } = this;
    this._location = { url, table: table.tableName, ...this.env, name: this.name, workgroup: workgroupName };
    this.#parameter = DeploymentParameter.of(this, this.name);
    this.#parameter.describe(() => ({ archive: this._location, writers: this.#members.writersClusters }));
    for (const it of [this, this.#parameter]) applyStandards(it, this._standards);

    const clusters = (): string[] => [...new Set([...this.#members.clusters, ...extraClusters])].sort();
    const catalog = new Catalog(this, 'Catalog', { databaseName, bucket, firstDay, compact, clusters });
    const workgroup = new Workgroup(this, 'Workgroup', { name: workgroupName, databaseName, scanLimitGb, key });
    this._readers = new Readers(this, 'Readers', { sharing: this.#sharing, catalog, workgroup });
    if (compact) {
      const job = this._job('compact');
      this.compactor = new Compactor(this, 'Compactor', { name: slug, bucket, databaseName, catalog, job });
      this._alarms.add(this.compactor.lagAlarm);
    }
    for (const rule of props.lifecycleRules ?? []) this.addLifecycleRule(rule);
    for (const writer of groupWriters(settings.writers)) this.allowWriter(writer);

    new CfnOutput(this, 'BucketName', { value: bucket.bucketName, description: 'Pass as bucketName after a destroy' });
    new CfnOutput(this, 'Athena', { value: `workgroup ${workgroupName}, database ${databaseName}` });
    new CfnOutput(this, 'CollectorFlags', {
      value: `-c archiveBucket=${bucket.bucketName} -c archiveTable=${table.tableArn}`,
      description: 'Deploys a collector on this archive. One in another account must be among its writers',
    });
  }

  /** Lets an account collect these clusters, and read them. It can reach no other, and can delete nothing. */
  allowWriter(writer: Writer): void {
    const added = this.#members.addWriter(writer);
    if (added.clusters.includes(this.name)) {
      throw new UsageError(
        `a writer's cluster is named ${this.name}, as the archive is, and --from could not tell them apart. Rename one.`,
      );
    }
    if (added.clusters.length > 0) this.#sharing.allowWriter(added);
  }

  /** Readers and Athena cannot read what a rule has moved to Glacier Flexible Retrieval or Deep Archive. */
  addLifecycleRule(rule: LifecycleRule): void {
    if (!(this.bucket instanceof Bucket)) {
      throw new UsageError(
        'an existing bucket keeps the lifecycle rules that it has. Add the rule on the bucket itself.',
      );
    }
    this.bucket.addLifecycleRule(rule);
  }

  /**
   * Lets `grantee` read every cluster's records, gaps and checkpoint, as the CLI does. For one in another account, this
   * is the archive's half, and an output has the statements for its own policy.
   */
  grantRead(grantee: IGrantable): Grant {
    return this._readers.grantRead(grantee);
  }

  /** Lets `grantee` query every cluster in Athena too. One in another account does that through a role in this one. */
  grantQuery(grantee: IGrantable): Grant {
    return this._readers.grantQuery(grantee);
  }

  /**
   * What `addScheduledFunction` needs to give one of the archive's own jobs its key, boundary and tags, and to list it.
   * @internal
   */
  _job(name: string): Job {
    return { name, standards: this._standards, parameter: this.#parameter };
  }

  /**
   * Puts a collector's cluster in Athena's tables, which give no rows and no error for one that they do not know.
   * @internal
   */
  _addCollector(collector: Construct, cluster: string, parameter: DeploymentParameter): void {
    const { environment, account } = Stack.of(collector);
    if (environment !== Stack.of(this).environment) {
      throw new UsageError(
        `the collector of ${cluster} and its archive are in different accounts or regions. Give their stacks the same ` +
          `env, or call archive.allowWriter({ account: '${account.replace(/^\$.*/, '…')}', clusters: ['${cluster}'] }) and give ` +
          "the collector EventArchive.fromAttributes(…) with the values of the archive's output CollectorFlags.",
      );
    }
    this.#members.addCollector(cluster);
    if (cluster === this.name) parameter.absorb(this.#parameter);
  }
}

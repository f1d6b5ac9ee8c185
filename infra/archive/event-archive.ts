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
import { ARCHIVE_DIMENSION } from '../../lambda/metrics.js';
import { Alarms } from '../alarms.js';
import { DeploymentParameter } from '../deployment-parameter.js';
import type { JobOwner } from '../job.js';
import { slugOf } from '../names.js';
import { applyStandards, resolveStandards } from '../standards.js';
import { addCatalog } from './catalog.js';
import { Compactor } from './compactor.js';
import { type EventArchiveAttributes, ImportedArchive } from './imported-archive.js';
import { Readers } from './readers.js';
import { Redactors } from './redactors.js';
import { type EventArchiveProps, groupWriters, parseArchiveSettings, type Writer } from './settings.js';
import { Members } from './sharing.js';
import { archiveBucket, checkpointTable } from './storage.js';
import type { IEventArchive } from './types.js';
import { addWorkgroup } from './workgroup.js';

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
  /** @internal What each of its own jobs takes from it. */
  readonly _shared: JobOwner;
  /** @internal */
  readonly _location: Deployment['archive'];
  /** @internal */
  readonly _alarms: Alarms;
  readonly #members: Members;
  readonly #redactors: Redactors;

  constructor(scope: Construct, id: string, props: EventArchiveProps = {}) {
    super(scope, id);
    const settings = parseArchiveSettings(props);
    const stack = Stack.of(this);
    // A nested stack has no name until it is deployed.
    const name = props.name ?? (stack.nested ? stack.node.path : stack.stackName);
    const slug = slugOf(name);
    this.name = CLUSTER_NAME.test(name) ? name : slug.replace(/^-+/, '');
    this.env = { account: stack.account, region: stack.region };
    const standards = resolveStandards(this, settings);
    const { key } = standards;
    this.encryptionKey = key;

    const { bucket, guard } = archiveBucket(this, settings, key);
    this.bucket = bucket;
    this.table = checkpointTable(this, key);
    this.url = `s3://${this.bucket.bucketName}`;
    this.workgroupName = ATHENA_NAME_START + slug;
    this.databaseName = databaseOf(this.workgroupName);
    this.#members = new Members(this);
    this._alarms = new Alarms(this, settings, key);

    const { table, url, databaseName, workgroupName } = this;
    const { collected, writers } = this.#members;
    this._location = { url, table: table.tableName, ...this.env, name: this.name, workgroup: workgroupName };
    const parameter = DeploymentParameter.of(this, this.name);
    parameter.describe(() => ({ archive: this._location, writers: [...writers.keys()].sort() }));
    for (const it of [this, parameter]) applyStandards(it, standards);
    this._shared = { standards, parameter, dimensionsMap: { [ARCHIVE_DIMENSION]: bucket.bucketName } };

    addCatalog(this, settings, () => [...collected, ...writers.keys(), ...settings.extraClusters]);
    const workgroup = addWorkgroup(this, settings.scanLimitGb);
    this._readers = new Readers(this, workgroup.grant);
    this.#redactors = new Redactors(this, guard, workgroup.results);
    for (const arn of settings.redactors) this.#redactors.allow(arn);
    if (settings.compact) this.compactor = new Compactor(this, slug, this._shared, this._alarms);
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
    this.#members.addWriter(writer);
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

  /** Lets a role or a user of this account run `kube-logbook redact`, which rewrites objects of the log. */
  grantRedact(grantee: IGrantable): Grant {
    return this.#redactors.grant(grantee);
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
    if (cluster === this.name) parameter.absorb(this._shared.parameter);
  }
}

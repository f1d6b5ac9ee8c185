import { Aws, Lazy, Stack } from 'aws-cdk-lib';
import { CfnDatabase, CfnTable } from 'aws-cdk-lib/aws-glue';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import type { Column } from '../lambda/archive/columns.js';
import { dayPrefix, EVENTS_PREFIX, GAPS_PREFIX, gapsPrefix } from '../lambda/archive/keys.js';
import { EVENTS_RAW, GAPS, type Table, VIEWS, type View } from '../lambda/archive/views.js';

export interface CatalogProps {
  databaseName: string;
  bucket: IBucket;
  firstDay: string;
  /** Asked at synth, when every collector has joined. */
  clusters(): string[];
}

/** The Glue database. Athena works out the partitions from the table's settings, so nothing has to register them. */
export class Catalog extends Construct {
  readonly #props: CatalogProps;
  readonly #database: CfnDatabase;

  constructor(scope: Construct, id: string, props: CatalogProps) {
    super(scope, id);
    this.#props = props;
    this.#database = new CfnDatabase(this, 'Database', {
      catalogId: Aws.ACCOUNT_ID,
      databaseInput: { name: props.databaseName, description: 'Kubernetes Events, archived by kube-logbook' },
    });
    const placeholder = (column: string): string => `\${${column}}`;
    this.#addTable(EVENTS_RAW, EVENTS_PREFIX, dayPrefix(placeholder('cluster'), placeholder('dt')), {
      'projection.dt.type': 'date',
      'projection.dt.format': 'yyyy-MM-dd',
      'projection.dt.range': `${props.firstDay},NOW+1DAYS`,
      'projection.dt.interval': '1',
      'projection.dt.interval.unit': 'DAYS',
    });
    this.#addTable(GAPS, GAPS_PREFIX, gapsPrefix(placeholder('cluster')), {});
    for (const view of VIEWS) this.#addView(view);
  }

  /** What IAM needs named for a query. */
  get arns(): string[] {
    const { databaseName } = this.#props;
    return ['catalog', `database/${databaseName}`, `table/${databaseName}/*`].map((resource) =>
      Stack.of(this).formatArn({ service: 'glue', resource }),
    );
  }

  #addTable(table: Table, prefix: string, partitionPrefix: string, projection: Record<string, string>): void {
    const { bucket, clusters } = this.#props;
    this.#add({
      name: table.name,
      description: table.about,
      tableType: 'EXTERNAL_TABLE',
      partitionKeys: glueColumns(table.partitions),
      parameters: {
        EXTERNAL: 'TRUE',
        classification: 'json',
        'projection.enabled': 'true',
        'projection.cluster.type': 'enum',
        // An enum cannot be empty, and no cluster can be named "_".
        'projection.cluster.values': Lazy.string({ produce: () => clusters().join(',') || '_' }),
        ...projection,
        'storage.location.template': `s3://${bucket.bucketName}/${partitionPrefix}`,
      },
      storageDescriptor: {
        columns: glueColumns(table.columns),
        location: `s3://${bucket.bucketName}/${prefix}`,
        inputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
        outputFormat: 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat',
        numberOfBuckets: -1,
        serdeInfo: {
          serializationLibrary: 'org.apache.hive.hcatalog.data.JsonSerDe',
          parameters: { 'timestamp.formats': "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'" },
        },
      },
    });
  }

  /** AWS does not document this form of a view, so each is also a saved CREATE VIEW. */
  #addView({ name, columns, sql }: View): void {
    const definition = {
      originalSql: sql,
      catalog: 'awsdatacatalog',
      schema: this.#props.databaseName,
      columns: columns.map(({ name, type }) => ({ name, type: type === 'string' ? 'varchar' : type })),
    };
    this.#add({
      name,
      // No description: Trino reads it in place of the comment below, and then takes the view for a table.
      tableType: 'VIRTUAL_VIEW',
      owner: 'kube-logbook',
      parameters: { presto_view: 'true', comment: 'Presto View' },
      viewOriginalText: `/* Presto View: ${Buffer.from(JSON.stringify(definition)).toString('base64')} */`,
      viewExpandedText: '/* Presto View */',
      partitionKeys: [],
      storageDescriptor: { columns: glueColumns(columns), numberOfBuckets: 0, serdeInfo: {} },
    });
  }

  #add(tableInput: CfnTable.TableInputProperty & { name: string }): void {
    new CfnTable(this, tableInput.name, { catalogId: Aws.ACCOUNT_ID, databaseName: this.#database.ref, tableInput });
  }
}

function glueColumns(columns: readonly Column[]): CfnTable.ColumnProperty[] {
  return columns.map(({ name, type, about }) => ({ name, type, comment: about }));
}

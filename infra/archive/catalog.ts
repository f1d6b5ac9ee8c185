import { Aws, Lazy, Stack } from 'aws-cdk-lib';
import { CfnDatabase, CfnTable } from 'aws-cdk-lib/aws-glue';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import {
  CLUSTERS_PARAMETER,
  clustersParameter,
  DAYS_PARAMETER,
  daysParameter,
  encodeView,
  UNCOMPACTED_PARAMETER,
} from '../../lambda/catalog/projection.js';
import { EVENTS, EVENTS_PARQUET, EVENTS_RAW, GAPS, type Table, VIEWS, type View } from '../../lambda/catalog/views.js';
import {
  compactedDayPrefix,
  DAYS_PREFIX,
  dayPrefix,
  EVENTS_PREFIX,
  GAPS_PREFIX,
  gapsPrefix,
} from '../../lambda/log/keys.js';
import type { Column } from '../../lambda/model/columns.js';

export interface CatalogProps {
  databaseName: string;
  bucket: IBucket;
  firstDay: string;
  /** Whether a compactor moves the watermarks of the view `events`. */
  compact: boolean;
  /** Asked at synth, when every collector has joined. */
  clusters(): string[];
}

interface FileFormat {
  classification: string;
  storage: Pick<CfnTable.StorageDescriptorProperty, 'inputFormat' | 'outputFormat' | 'serdeInfo'>;
}

const LINES: FileFormat = {
  classification: 'json',
  storage: {
    inputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
    outputFormat: 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat',
    serdeInfo: {
      serializationLibrary: 'org.apache.hive.hcatalog.data.JsonSerDe',
      parameters: { 'timestamp.formats': "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'" },
    },
  },
};

const PARQUET: FileFormat = {
  classification: 'parquet',
  storage: {
    inputFormat: 'org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat',
    outputFormat: 'org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat',
    serdeInfo: { serializationLibrary: 'org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe' },
  },
};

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
    const [cluster, dt] = ['cluster', 'dt'].map((column) => `\${${column}}`) as [string, string];
    const days = {
      'projection.dt.type': 'date',
      'projection.dt.format': 'yyyy-MM-dd',
      [DAYS_PARAMETER]: daysParameter(props.firstDay),
      'projection.dt.interval': '1',
      'projection.dt.interval.unit': 'DAYS',
    };
    this.#addTable(EVENTS_RAW, LINES, [EVENTS_PREFIX, dayPrefix(cluster, dt)], days);
    this.#addTable(EVENTS_PARQUET, PARQUET, [DAYS_PREFIX, compactedDayPrefix(cluster, dt)], days);
    this.#addTable(GAPS, LINES, [GAPS_PREFIX, gapsPrefix(cluster)], {});
    for (const view of VIEWS) this.#addView(view);
  }

  /** What IAM needs named for a query. */
  get arns(): string[] {
    return this.arnsOf(['*']);
  }

  /** What IAM needs named to read or change these tables. */
  arnsOf(tables: string[]): string[] {
    const { databaseName } = this.#props;
    return ['catalog', `database/${databaseName}`, ...tables.map((name) => `table/${databaseName}/${name}`)].map(
      (resource) => Stack.of(this).formatArn({ service: 'glue', resource }),
    );
  }

  #addTable(
    table: Table,
    { classification, storage }: FileFormat,
    [prefix, partitionPrefix]: [string, string],
    projection: Record<string, string>,
  ): void {
    const { bucket, clusters } = this.#props;
    this.#add({
      name: table.name,
      description: table.about,
      tableType: 'EXTERNAL_TABLE',
      partitionKeys: glueColumns(table.partitions),
      parameters: {
        EXTERNAL: 'TRUE',
        classification,
        'projection.enabled': 'true',
        'projection.cluster.type': 'enum',
        [CLUSTERS_PARAMETER]: Lazy.string({ produce: () => clustersParameter(clusters()) }),
        ...projection,
        'storage.location.template': `s3://${bucket.bucketName}/${partitionPrefix}`,
      },
      storageDescriptor: {
        columns: glueColumns(table.columns),
        location: `s3://${bucket.bucketName}/${prefix}`,
        numberOfBuckets: -1,
        ...storage,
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
      parameters: {
        presto_view: 'true',
        comment: 'Presto View',
        ...(name === EVENTS.name && !this.#props.compact && { [UNCOMPACTED_PARAMETER]: 'true' }),
      },
      viewOriginalText: encodeView(definition),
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

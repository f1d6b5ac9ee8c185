import { Aws, Lazy, Stack } from 'aws-cdk-lib';
import { CfnDatabase, CfnTable } from 'aws-cdk-lib/aws-glue';
import { Construct } from 'constructs';
import {
  CLUSTERS_PARAMETER,
  clustersParameter,
  DAYS_PARAMETER,
  daysParameter,
  encodeView,
  UNCOMPACTED_PARAMETER,
} from '../../lambda/catalog/projection.js';
import { EVENTS_PARQUET, EVENTS_RAW, GAPS, type Table, VIEWS, type View } from '../../lambda/catalog/views.js';
import * as keys from '../../lambda/log/keys.js';
import type { Column } from '../../lambda/model/columns.js';
import type { ArchiveSettings } from './settings.js';
import type { OwnArchive } from './types.js';

type TableInput = CfnTable.TableInputProperty & { name: string };
type FileFormat = CfnTable.StorageDescriptorProperty;

const LINES: FileFormat = {
  inputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
  outputFormat: 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat',
  serdeInfo: {
    serializationLibrary: 'org.apache.hive.hcatalog.data.JsonSerDe',
    parameters: { 'timestamp.formats': "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'" },
  },
};

const PARQUET: FileFormat = {
  inputFormat: 'org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat',
  outputFormat: 'org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat',
  serdeInfo: { serializationLibrary: 'org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe' },
};

/**
 * The Glue database. Athena works out the partitions from the table's settings, so nothing has to register them.
 * `clusters` is asked at synth, when every collector has joined.
 */
export function addCatalog(archive: OwnArchive, settings: ArchiveSettings, clusters: () => string[]): void {
  const scope = new Construct(archive, 'Catalog');
  const database = new CfnDatabase(scope, 'Database', {
    catalogId: Aws.ACCOUNT_ID,
    databaseInput: { name: archive.databaseName, description: 'Kubernetes Events, archived by kube-logbook' },
  });
  const [cluster, dt] = ['cluster', 'dt'].map((column) => `\${${column}}`) as [string, string];
  const days = {
    'projection.dt.type': 'date',
    'projection.dt.format': 'yyyy-MM-dd',
    [DAYS_PARAMETER]: daysParameter(settings.firstDay),
    'projection.dt.interval': '1',
    'projection.dt.interval.unit': 'DAYS',
  };
  const tableInput = (table: Table, format: FileFormat, prefix: string, partition: string, more = {}): TableInput => ({
    name: table.name,
    description: table.about,
    tableType: 'EXTERNAL_TABLE',
    partitionKeys: glueColumns(table.partitions),
    parameters: {
      EXTERNAL: 'TRUE',
      classification: format === PARQUET ? 'parquet' : 'json',
      'projection.enabled': 'true',
      'projection.cluster.type': 'enum',
      [CLUSTERS_PARAMETER]: Lazy.string({ produce: () => clustersParameter(clusters()) }),
      ...more,
      'storage.location.template': `${archive.url}/${partition}`,
    },
    storageDescriptor: {
      columns: glueColumns(table.columns),
      location: `${archive.url}/${prefix}`,
      numberOfBuckets: -1,
      ...format,
    },
  });
  for (const input of [
    tableInput(EVENTS_RAW, LINES, keys.EVENTS_PREFIX, keys.dayPrefix(cluster, dt), days),
    tableInput(EVENTS_PARQUET, PARQUET, keys.DAYS_PREFIX, keys.compactedDayPrefix(cluster, dt), days),
    tableInput(GAPS, LINES, keys.GAPS_PREFIX, keys.gapsPrefix(cluster)),
    ...VIEWS.map((view) => viewInput(view, archive.databaseName, settings.compact)),
  ]) {
    new CfnTable(scope, input.name, { catalogId: Aws.ACCOUNT_ID, databaseName: database.ref, tableInput: input });
  }
}

/** What IAM needs named to read or change these tables. */
export function glueArns(archive: OwnArchive, tables: readonly { name: string }[]): string[] {
  const { databaseName } = archive;
  return ['catalog', `database/${databaseName}`, ...tables.map(({ name }) => `table/${databaseName}/${name}`)].map(
    (resource) => Stack.of(archive).formatArn({ service: 'glue', resource }),
  );
}

/** AWS does not document this form of a view, so each is also a saved CREATE VIEW. */
function viewInput({ name, columns, sql }: View, schema: string, isCompacted: boolean): TableInput {
  const definition = {
    originalSql: sql([]),
    catalog: 'awsdatacatalog',
    schema,
    columns: columns.map(({ name, type }) => ({ name, type: type === 'string' ? 'varchar' : type })),
  };
  return {
    name,
    // No description: Trino reads it in place of the comment below, and then takes the view for a table.
    tableType: 'VIRTUAL_VIEW',
    owner: 'kube-logbook',
    parameters: {
      presto_view: 'true',
      comment: 'Presto View',
      ...(!isCompacted && { [UNCOMPACTED_PARAMETER]: 'true' }),
    },
    viewOriginalText: encodeView(definition),
    viewExpandedText: '/* Presto View */',
    partitionKeys: [],
    storageDescriptor: { columns: glueColumns(columns), numberOfBuckets: 0, serdeInfo: {} },
  };
}

function glueColumns(columns: readonly Column[]): CfnTable.ColumnProperty[] {
  return columns.map(({ name, type, about }) => ({ name, type, comment: about }));
}

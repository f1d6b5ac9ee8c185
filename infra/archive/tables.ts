// Athena's tables, views and saved queries as AWS takes them. The build writes them out for the Terraform module too.

import type { CfnTable } from 'aws-cdk-lib/aws-glue';
import {
  CLUSTERS_PARAMETER,
  DAYS_PARAMETER,
  daysParameter,
  encodeView,
  UNCOMPACTED_PARAMETER,
  type ViewDefinition,
} from '../../lambda/catalog/projection.js';
import { SAVED_QUERIES, type Scope } from '../../lambda/catalog/saved-queries.js';
import { EVENTS_PARQUET, EVENTS_RAW, GAPS, type Table, VIEWS, type View } from '../../lambda/catalog/views.js';
import * as keys from '../../lambda/log/keys.js';
import type { Column } from '../../lambda/model/columns.js';
import { LOOK_BACK_DAYS } from '../../lambda/model/node.js';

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

/** Athena works out the partitions from a table's settings, so nothing has to register them. */
export function tableInputs(url: string, clusters: string, firstDay: string): TableInput[] {
  const [cluster, dt] = ['cluster', 'dt'].map((column) => `\${${column}}`) as [string, string];
  const days = {
    'projection.dt.type': 'date',
    'projection.dt.format': 'yyyy-MM-dd',
    [DAYS_PARAMETER]: daysParameter(firstDay),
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
      [CLUSTERS_PARAMETER]: clusters,
      ...more,
      'storage.location.template': `${url}/${partition}`,
    },
    storageDescriptor: {
      columns: glueColumns(table.columns),
      location: `${url}/${prefix}`,
      numberOfBuckets: -1,
      ...format,
    },
  });
  return [
    tableInput(EVENTS_RAW, LINES, keys.EVENTS_PREFIX, keys.dayPrefix(cluster, dt), days),
    tableInput(EVENTS_PARQUET, PARQUET, keys.DAYS_PREFIX, keys.compactedDayPrefix(cluster, dt), days),
    tableInput(GAPS, LINES, keys.GAPS_PREFIX, keys.gapsPrefix(cluster)),
  ];
}

export function viewDefinition(
  { columns, sql }: View,
  schema: string,
): ViewDefinition & { catalog: string; schema: string } {
  return {
    originalSql: sql([]),
    catalog: 'awsdatacatalog',
    schema,
    columns: columns.map(({ name, type }) => ({ name, type: type === 'string' ? 'varchar' : type })),
  };
}

/** AWS does not document this form of a view, so each is also a saved CREATE VIEW. */
export function viewInput(view: View, schema: string, isCompacted: boolean): TableInput {
  const { name, columns } = view;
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
    viewOriginalText: encodeView(viewDefinition(view, schema)),
    viewExpandedText: '/* Presto View */',
    partitionKeys: [],
    storageDescriptor: { columns: glueColumns(columns), numberOfBuckets: 0, serdeInfo: {} },
  };
}

function glueColumns(columns: readonly Column[]): CfnTable.ColumnProperty[] {
  return columns.map(({ name, type, about }) => ({ name, type, comment: about }));
}

const day = (sign: '+' | '-', days: number): string => `CAST(current_date ${sign} INTERVAL '${days}' DAY AS varchar)`;

/** A collector whose clock is fast files today's batches under tomorrow. */
const SINCE_YESTERDAY: Scope = {
  firstDay: day('-', 1),
  lastDay: day('+', 1),
  like: '%',
  history: `(SELECT * FROM events WHERE dt >= ${day('-', 1 + LOOK_BACK_DAYS)}) AS history`,
};

export function namedQueries(): { name: string; description: string; queryString: string }[] {
  return [
    ...SAVED_QUERIES.map(({ name, about, sql }) => ({ name, description: about, queryString: sql(SINCE_YESTERDAY) })),
    ...VIEWS.map(({ name, sql }) => ({
      name: `create-view-${name}`,
      description: `Makes the view ${name} again, should Athena call it stale or invalid`,
      queryString: `CREATE OR REPLACE VIEW ${name} AS\n${sql([])}`,
    })),
  ];
}

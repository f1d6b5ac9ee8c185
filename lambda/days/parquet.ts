// How records are spelt in a day file.

import type { SchemaElement } from 'hyparquet';
import { DAY_FILE_COLUMNS } from '../catalog/views.js';
import type { ColumnType } from '../model/columns.js';
import type { EventRecord } from '../model/record.js';

/** A time is in milliseconds since the epoch. */
export type Cell = string | bigint | boolean | null;

const PARQUET_TYPES: Record<ColumnType, Omit<SchemaElement, 'name'>> = {
  string: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  bigint: { type: 'INT64' },
  boolean: { type: 'BOOLEAN' },
  timestamp: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MILLIS',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: false, unit: 'MILLIS' },
  },
};

export const DAY_FILE_SCHEMA: SchemaElement[] = [
  { name: 'root', num_children: DAY_FILE_COLUMNS.length },
  ...DAY_FILE_COLUMNS.map(({ name, type }) => ({ name, repetition_type: 'OPTIONAL' as const, ...PARQUET_TYPES[type] })),
];

/** In the order of `DAY_FILE_COLUMNS`. As in the table of lines, the cluster is that of the path. */
export function toCells(record: EventRecord, partition: { cluster: string; dt: string }): Cell[] {
  return DAY_FILE_COLUMNS.map(({ name, type }) => {
    const value = name === 'cluster' || name === 'dt' ? partition[name] : record[name as keyof EventRecord];
    if (value === undefined) return null;
    if (type === 'timestamp') return BigInt(Date.parse(value as string));
    return typeof value === 'number' ? BigInt(value) : value;
  });
}

import { databaseOf } from '../lambda/catalog/projection.js';
import { EVENTS } from '../lambda/catalog/views.js';
import { RECORD_TIME, sqlText, sqlTime } from '../lambda/model/sql.js';
import { dayOf } from '../lambda/time.js';
import { openArchive } from './open.js';

export interface CountScope {
  archive: string;
  /** With none, every cluster. */
  cluster?: string;
  /** In milliseconds. */
  since: number;
  until: number;
}

/**
 * Each cluster's records of the range that are filed under its days. With `workgroup`, it asks the stack's own view in
 * Athena, as the console does, and not the reader's.
 */
export async function countByCluster(scope: CountScope, workgroup?: string): Promise<Map<string, number>> {
  const { archive, cluster, since, until } = scope;
  const table = workgroup === undefined ? EVENTS.name : `"${databaseOf(workgroup)}".${EVENTS.name}`;
  const sql = `SELECT cluster, count(*) AS records FROM ${table}
    WHERE dt BETWEEN '${dayOf(since)}' AND '${dayOf(until)}' AND ${RECORD_TIME} BETWEEN ${sqlTime(since)} AND ${sqlTime(until)}
      ${cluster === undefined ? '' : `AND cluster = ${sqlText(cluster)}`}
    GROUP BY cluster`;

  const reader = await openArchive({ archive, cluster, since: new Date(since), athena: workgroup });
  try {
    const counts = new Map<string, number>();
    for await (const row of reader.query(sql)) counts.set(String(row.cluster), Number(row.records));
    return counts;
  } finally {
    await reader.close();
  }
}

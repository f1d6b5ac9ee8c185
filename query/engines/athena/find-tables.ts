// Finds the Athena database of an archive.

import { ATHENA_NAME_START, databaseOf, projectionOf, workgroupOf } from '../../../lambda/catalog/projection.js';
import { EVENTS_PARQUET, EVENTS_RAW } from '../../../lambda/catalog/views.js';
import { DeniedError, ignoringErrors, LogbookError } from '../../../lambda/errors.js';
import { EVENTS_PREFIX } from '../../../lambda/log/keys.js';
import { createGlueClient, GlueCatalog, listDatabases } from '../../../lambda/stores/aws/glue.js';

export interface Projected {
  clusters: string[];
  firstDay?: string;
}

export interface AthenaTables {
  /** `s3://bucket`, as the tables have it. */
  archive: string;
  workgroup: string;
  database: string;
  lines: Projected;
  parquet: Projected;
}

/** A stack's own workgroup names its database. Otherwise it is the one whose tables read the archive. */
export async function findTables(
  { archive, workgroup }: { archive?: string; workgroup?: string },
  signal: AbortSignal,
): Promise<AthenaTables> {
  const glue = createGlueClient();
  const describe = (database: string) => describeDatabase(new GlueCatalog(glue, database, signal), database);
  try {
    const named = workgroup?.startsWith(ATHENA_NAME_START) ? await describe(databaseOf(workgroup)) : undefined;
    if (named && archive !== undefined && named.archive !== archive) {
      throw new LogbookError(`the workgroup ${workgroup} reads ${named.archive}, not ${archive}. Correct one of them.`);
    }
    if (named) return named;
    if (archive === undefined) {
      throw new LogbookError(
        `no kube-logbook stack in this account and region has the workgroup ${workgroup}. See the stack's output Athena, and check AWS_PROFILE and AWS_REGION. If the stack lacks a table, deploy it again.`,
      );
    }
    for (const database of await listDatabases(glue, signal)) {
      if (!database.startsWith(databaseOf(ATHENA_NAME_START))) continue;
      // It may be another team's.
      const found = await describe(database).catch(ignoringErrors(DeniedError));
      if (found?.archive === archive) return { ...found, workgroup: workgroup ?? found.workgroup };
    }
    throw new LogbookError(
      `no Athena database that this identity may read has tables on ${archive}. Check AWS_PROFILE and AWS_REGION, and that it has the rights of grantQuery. If the stack lacks a table, deploy it again.`,
    );
  } finally {
    glue.destroy();
  }
}

async function describeDatabase(catalog: GlueCatalog, database: string): Promise<AthenaTables | undefined> {
  const [lines, parquet] = await Promise.all([catalog.load(EVENTS_RAW.name), catalog.load(EVENTS_PARQUET.name)]);
  if (lines?.location === undefined || !parquet) return undefined;
  // The stack may be of another release than the command.
  const hasColumns = EVENTS_PARQUET.columns.every(({ name }) => parquet.columns?.includes(name));
  return {
    archive: lines.location.replace(new RegExp(`/${EVENTS_PREFIX}?$`), ''),
    workgroup: workgroupOf(database),
    database,
    lines: projectionOf(lines.parameters),
    parquet: hasColumns ? projectionOf(parquet.parameters) : { clusters: [] },
  };
}

import { Aws, Lazy, Stack } from 'aws-cdk-lib';
import { CfnDatabase, CfnTable } from 'aws-cdk-lib/aws-glue';
import { Construct } from 'constructs';
import { clustersParameter } from '../../lambda/catalog/projection.js';
import { VIEWS } from '../../lambda/catalog/views.js';
import type { ArchiveSettings } from './settings.js';
import { tableInputs, viewInput } from './tables.js';
import type { OwnArchive } from './types.js';

/** The Glue database. `clusters` is asked at synth, when every collector has joined. */
export function addCatalog(archive: OwnArchive, settings: ArchiveSettings, clusters: () => string[]): void {
  const scope = new Construct(archive, 'Catalog');
  const database = new CfnDatabase(scope, 'Database', {
    catalogId: Aws.ACCOUNT_ID,
    databaseInput: { name: archive.databaseName, description: 'Kubernetes Events, archived by kube-logbook' },
  });
  const projected = Lazy.string({ produce: () => clustersParameter(clusters()) });
  for (const input of [
    ...tableInputs(archive.url, projected, settings.firstDay),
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

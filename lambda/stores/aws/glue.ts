import { GetTableCommand, GlueClient, paginateGetDatabases, UpdateTableCommand } from '@aws-sdk/client-glue';
import type { Catalog, CatalogTable } from '../../catalog/projection.js';
import { type AwsRequest, CLIENT_CONFIG, callAws, ignoring } from './call.js';

export function createGlueClient(): GlueClient {
  return new GlueClient(CLIENT_CONFIG);
}

/** Those that these credentials may see. */
export function listDatabases(client: GlueClient, abortSignal: AbortSignal): Promise<string[]> {
  return callAws({ action: 'glue:GetDatabases', resource: 'the catalog' }, abortSignal, async () => {
    const names: string[] = [];
    for await (const { DatabaseList = [] } of paginateGetDatabases({ client }, {}, { abortSignal })) {
      names.push(...DatabaseList.flatMap(({ Name }) => Name ?? []));
    }
    return names;
  });
}

export class GlueCatalog implements Catalog {
  readonly #client: GlueClient;
  readonly #database: string;
  readonly #signal: AbortSignal;

  constructor(client: GlueClient, database: string, signal: AbortSignal) {
    this.#client = client;
    this.#database = database;
    this.#signal = signal;
  }

  async load(name: string): Promise<CatalogTable | undefined> {
    const get = new GetTableCommand({ DatabaseName: this.#database, Name: name });
    const reply = await this.#call('glue:GetTable', name, (options) =>
      this.#client.send(get, options).catch(ignoring('EntityNotFoundException')),
    );
    if (!reply?.Table) return undefined;
    const { VersionId, StorageDescriptor, Parameters = {}, ViewOriginalText } = reply.Table;
    const { Description, Owner, TableType, PartitionKeys, ViewExpandedText } = reply.Table;
    const kept = { Name: name, Description, Owner, TableType, StorageDescriptor, PartitionKeys, ViewExpandedText };
    const update: CatalogTable['update'] = async ({ parameters = Parameters, viewText = ViewOriginalText }) => {
      // An update replaces the whole table. Archived versions would fill a quota.
      const TableInput = { ...kept, Parameters: parameters, ViewOriginalText: viewText };
      const put = new UpdateTableCommand({ DatabaseName: this.#database, TableInput, VersionId, SkipArchive: true });
      const done = await this.#call('glue:UpdateTable', name, (options) =>
        this.#client.send(put, options).catch(ignoring('ConcurrentModificationException')),
      );
      return done ? 'written' : 'moved';
    };
    const columns = StorageDescriptor?.Columns?.map(({ Name = '' }) => Name);
    return {
      location: StorageDescriptor?.Location,
      columns,
      parameters: Parameters,
      viewText: ViewOriginalText,
      update,
    };
  }

  #call<T>(action: string, name: string, request: AwsRequest<T>): Promise<T> {
    return callAws({ action, resource: `${this.#database}.${name}` }, this.#signal, request);
  }
}

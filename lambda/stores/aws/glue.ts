import {
  GetTableCommand,
  GlueClient,
  paginateGetDatabases,
  type Table,
  UpdateTableCommand,
} from '@aws-sdk/client-glue';
import type { Catalog, CatalogTable } from '../../catalog/port.js';
import { CLIENT_CONFIG, callAws, nameOf } from './call.js';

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
    const reply = await this.#call('glue:GetTable', name, 'EntityNotFoundException', (options) =>
      this.#client.send(get, options),
    );
    const table = reply?.Table;
    if (!table) return undefined;
    const { StorageDescriptor, Parameters = {}, ViewOriginalText } = table;
    return {
      location: StorageDescriptor?.Location,
      parameters: Parameters,
      viewText: ViewOriginalText,
      update: ({ parameters = Parameters, viewText = ViewOriginalText }) =>
        this.#update(name, { ...table, Parameters: parameters, ViewOriginalText: viewText }),
    };
  }

  /** An update replaces the whole table. Archived versions would fill a quota. */
  async #update(name: string, table: Table): Promise<'written' | 'moved'> {
    const { Description, Owner, TableType, StorageDescriptor, PartitionKeys, Parameters } = table;
    const { ViewOriginalText, ViewExpandedText } = table;
    const update = new UpdateTableCommand({
      DatabaseName: this.#database,
      TableInput: {
        Name: name,
        Description,
        Owner,
        TableType,
        StorageDescriptor,
        PartitionKeys,
        Parameters,
        ViewOriginalText,
        ViewExpandedText,
      },
      VersionId: table.VersionId,
      SkipArchive: true,
    });
    const done = await this.#call('glue:UpdateTable', name, 'ConcurrentModificationException', (options) =>
      this.#client.send(update, options),
    );
    return done ? 'written' : 'moved';
  }

  /** Undefined where Glue answers with the `expected` error. */
  #call<T>(
    action: string,
    name: string,
    expected: string,
    request: (options: { abortSignal: AbortSignal }) => Promise<T>,
  ): Promise<T | undefined> {
    return callAws({ action, resource: `${this.#database}.${name}` }, this.#signal, () =>
      request({ abortSignal: this.#signal }).catch((error: unknown) => {
        if (nameOf(error) === expected) return undefined;
        throw error;
      }),
    );
  }
}

import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { assertDerived } from '../../../lambda/log/keys.js';
import { tagOf } from './storage.js';

/** The day store of a MemoryArchive. */
export class MemoryDays {
  constructor(archive) {
    this.objects = archive.objects;
  }

  async listAll(prefix) {
    const keys = [...this.objects.keys()].filter((key) => key.startsWith(prefix)).sort();
    return keys.map((key) => ({ key, size: this.objects.get(key).length, tag: tagOf(this.objects.get(key)) }));
  }

  async replace(key, chunks, expected) {
    assertDerived(key);
    const body = await buffer(Readable.from(chunks));
    const current = this.objects.get(key);
    if ((current && tagOf(current)) !== expected) return undefined;
    this.objects.set(key, body);
    return tagOf(body);
  }

  async remove(key) {
    assertDerived(key);
    this.objects.delete(key);
  }
}

/** Glue, with its check of a table's version. `tables` are inputs as in the template. */
export class MemoryCatalog {
  tables = new Map();

  constructor(tables) {
    for (const { Name, Parameters, ViewOriginalText, StorageDescriptor } of tables) {
      this.tables.set(Name, {
        location: StorageDescriptor.Location,
        columns: StorageDescriptor.Columns.map(({ Name }) => Name),
        parameters: Parameters,
        viewText: ViewOriginalText,
      });
    }
  }

  async load(name) {
    const table = this.tables.get(name);
    const update = async (change) => {
      if (this.tables.get(name) !== table) return 'moved';
      this.tables.set(name, { ...table, ...change });
      return 'written';
    };
    return table && { ...table, update };
  }
}

import { join, resolve } from 'node:path';
import { type Checkpoint, parseCheckpoint, storedCheckpoint } from '../../log/checkpoint.js';
import { CLUSTER_NAME } from '../../log/keys.js';
import { type CheckpointStore, type Expected, meets } from '../../log/ports.js';
import { parseStoredJson } from '../../stored.js';
import { entriesOf, Generations } from './files.js';

/** Checkpoints in an archive's folder, as `_checkpoints/<cluster>/_<generation>.json`. */
export class FileCheckpointStore implements CheckpointStore {
  readonly #root: string;

  constructor(folder: string) {
    this.#root = resolve(folder);
  }

  async load(cluster: string): Promise<Checkpoint | undefined> {
    return (await this.#current(cluster)).checkpoint;
  }

  async write(cluster: string, checkpoint: Checkpoint, expected: Expected): Promise<'written' | 'moved'> {
    for (;;) {
      const current = await this.#current(cluster);
      if (!meets(current.checkpoint, expected)) return 'moved';
      const result = await this.#files(cluster).write(current.generation + 1, `${JSON.stringify(checkpoint)}\n`);
      if (result !== 'exists') return result;
    }
  }

  async clusters(): Promise<string[]> {
    const clusters: string[] = [];
    for (const { name } of await entriesOf(join(this.#root, '_checkpoints'))) {
      if (CLUSTER_NAME.test(name) && (await this.#files(name).numbers()).length > 0) clusters.push(name);
    }
    return clusters.sort();
  }

  async #current(cluster: string): Promise<{ generation: number; checkpoint?: Checkpoint }> {
    const newest = await this.#files(cluster).newest((path) => storedCheckpoint(path, 'that file'));
    if (!newest) return { generation: 0 };
    const { number, stored, bytes } = newest;
    const fields = parseStoredJson(new TextDecoder().decode(bytes), stored);
    return { generation: number, checkpoint: parseCheckpoint(fields, stored) };
  }

  #files(cluster: string): Generations {
    return new Generations(this.#root, join('_checkpoints', cluster), 'json');
  }
}

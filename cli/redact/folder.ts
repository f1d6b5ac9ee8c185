import { renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { FORWARD_KEY_PREFIX } from '../../lambda/forward/state/progress.js';
import { tagOf } from '../../lambda/stores/folder/archive.js';
import { entriesOf, Generations, sweep, viaTemporary } from '../../lambda/stores/folder/files.js';
import type { Rewriter } from './rewriter.js';

export function folderRewriter(root: string): Rewriter {
  return {
    replace({ key, tag }, bytes) {
      const path = join(root, key);
      return viaTemporary({ root, path }, bytes, async (temporary) => {
        const current = statSync(path, { throwIfNoEntry: false });
        if (current && tagOf(current) === tag) renameSync(temporary, path);
      });
    },
    oldVersions: () => [],
    async sweep(before) {
      await sweep(root, before);
      for (const cluster of await entriesOf(join(root, FORWARD_KEY_PREFIX))) {
        const path = join(FORWARD_KEY_PREFIX, cluster.name);
        const folders = cluster.isDirectory() ? await entriesOf(join(root, path)) : [];
        for (const { name } of folders.filter((it) => it.isDirectory())) {
          await new Generations(root, join(path, name), name.startsWith('_') ? 'gz' : 'state').prune();
        }
      }
    },
    notes: new Set(),
  };
}

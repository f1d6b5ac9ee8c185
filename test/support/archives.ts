import { FolderArchive } from '../../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../../lambda/stores/folder/checkpoints.js';
import { cli, cliJson } from './cli.js';
import { scratchFolder } from './scratch.js';
import { World } from './world.js';

/** The command on one archive, with a cache that lasts from call to call. */
export function commandsOn(archive, more = {}) {
  const env = { KUBE_LOGBOOK_ARCHIVE: archive, XDG_CACHE_HOME: scratchFolder(), TZ: 'UTC', ...more };
  return { env, run: (...args) => cli(args, { env }), json: (...args) => cliJson([...args, '-o', 'json'], { env }) };
}

/** A fake cluster that the real core collects into a real folder. */
export function folderWorld() {
  const folder = scratchFolder();
  const world = new World({ archive: new FolderArchive(folder), checkpoints: new FileCheckpointStore(folder) });
  return { folder, world, ...commandsOn(folder) };
}

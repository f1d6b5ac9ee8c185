import { onTestFinished } from 'vitest';
import { FolderArchive } from '../../lambda/stores/folder/archive.js';
import { openArchive } from '../../query/index.js';
import { importEvents } from './answers.js';
import { scratchFolder } from './scratch.js';

/** The library, with an empty cache, until the test ends. */
export async function openInTest(options) {
  process.env.XDG_CACHE_HOME = scratchFolder();
  const reader = await openArchive(options);
  onTestFinished(() => reader.close());
  return reader;
}

/** The library on a new archive of these Events. */
export async function readerOf(events, options = {}) {
  const archive = scratchFolder();
  await importEvents(new FolderArchive(archive), 'prod', events);
  return openInTest({ archive, ...options });
}

export async function all(rows) {
  const found = [];
  for await (const row of rows) found.push(row);
  return found;
}

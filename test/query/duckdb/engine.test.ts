import { FolderArchive } from '../../../lambda/adapters/folder/archive.js';
import { openDuckDb } from '../../../query/duckdb/engine.js';
import { engineContract } from '../../contract/engine.js';
import { scratchFolder } from '../../support/scratch.js';
import { writeStory } from '../../support/story.js';

process.env.XDG_CACHE_HOME = scratchFolder();
const archive = new FolderArchive(scratchFolder());
await writeStory(archive);

engineContract((scope) => openDuckDb({ archive, ...scope }));

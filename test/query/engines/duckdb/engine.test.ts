import { describe } from 'vitest';
import { FolderArchive } from '../../../../lambda/stores/folder/archive.js';
import { openDuckDb } from '../../../../query/engines/duckdb/engine.js';
import { engineContract } from '../../../contract/engine.js';
import { compactFolder } from '../../../support/compaction.js';
import { scratchFolder } from '../../../support/scratch.js';
import { writeStory } from '../../../support/story.js';

process.env.XDG_CACHE_HOME = scratchFolder();
const [plain, compacted] = [new FolderArchive(scratchFolder()), new FolderArchive(scratchFolder())];
await writeStory(plain);
await writeStory(compacted);
await compactFolder(compacted.url);

describe('on the log alone', () => engineContract((scope) => openDuckDb({ archive: plain, ...scope })));
describe('with day files', () => engineContract((scope) => openDuckDb({ archive: compacted, ...scope })));

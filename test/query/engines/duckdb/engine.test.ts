import { describe } from 'vitest';
import { FolderArchive } from '../../../../lambda/stores/folder/archive.js';
import { openDuckDb } from '../../../../query/engines/duckdb/engine.js';
import { takeSnapshot } from '../../../../query/plan/snapshot.js';
import { engineContract } from '../../../contract/engine.js';
import { compactFolder } from '../../../support/compaction.js';
import { scratchFolder } from '../../../support/scratch.js';
import { writeStory } from '../../../support/story.js';

process.env.XDG_CACHE_HOME = scratchFolder();
const [plain, compacted] = [new FolderArchive(scratchFolder()), new FolderArchive(scratchFolder())];
await writeStory(plain);
await writeStory(compacted);
await compactFolder(compacted.url);

const on = (archive) => async (scope) => openDuckDb({ ...(await takeSnapshot({ archive }, ['prod'])), ...scope });

describe('on the log alone', () => engineContract(on(plain)));
describe('with day files', () => engineContract(on(compacted)));

import { describe } from 'vitest';
import { FolderArchive } from '../../../../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../../../../lambda/stores/folder/checkpoints.js';
import { archiveContract } from '../../../contract/archive.js';
import { checkpointContract } from '../../../contract/checkpoints.js';
import { scratchFolder } from '../../../support/scratch.js';

describe('the folder archive', () => archiveContract(() => new FolderArchive(scratchFolder())));
describe('the file checkpoints', () => checkpointContract(() => new FileCheckpointStore(scratchFolder())));

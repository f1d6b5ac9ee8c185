import { describe } from 'vitest';
import { FileForwardStore } from '../../../../lambda/stores/folder/forward-store.js';
import { forwardStoreContract } from '../../../contract/forward-store.js';
import { MemoryForwardStore } from '../../../support/fakes/forward.js';
import { scratchFolder } from '../../../support/scratch.js';

describe('state in a folder', () => forwardStoreContract(() => new FileForwardStore(scratchFolder())));
describe('the fake state', () => forwardStoreContract(() => new MemoryForwardStore()));

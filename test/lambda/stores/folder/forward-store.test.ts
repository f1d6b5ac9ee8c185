import { describe } from 'vitest';
import { FileForwardStore, FileMemoryStore } from '../../../../lambda/stores/folder/forward-store.js';
import { forwardStoreContract, memoryStoreContract } from '../../../contract/forward-store.js';
import { MemoryForwardStore, MemoryMemoryStore } from '../../../support/fakes/forward.js';
import { scratchFolder } from '../../../support/scratch.js';

describe('state in a folder', () => forwardStoreContract(() => new FileForwardStore(scratchFolder())));
describe('the fake state', () => forwardStoreContract(() => new MemoryForwardStore()));
describe('memory in a folder', () => memoryStoreContract(() => new FileMemoryStore(scratchFolder())));
describe('the fake memory', () => memoryStoreContract(() => new MemoryMemoryStore()));

import { describe } from 'vitest';
import { RecordedSource } from '../../lambda/kubernetes/recording.js';
import { FakeCluster } from '../support/fakes/cluster.js';
import { MemoryDays } from '../support/fakes/days.js';
import { FakeObjects } from '../support/fakes/objects.js';
import { MemoryArchive, MemoryCheckpoints } from '../support/fakes/storage.js';
import { archiveContract } from './archive.js';
import { checkpointContract } from './checkpoints.js';
import { dayStoreContract } from './day-store.js';
import { objectsContract } from './objects.js';
import { compactionContract, sourceContract } from './source.js';

describe('the fake archive', () => archiveContract(() => new MemoryArchive()));
describe('the fake day store', () =>
  dayStoreContract(() => {
    const archive = new MemoryArchive();
    return { archive, days: new MemoryDays(archive) };
  }));
describe('the fake checkpoints', () => checkpointContract(() => new MemoryCheckpoints()));

describe('the fake cluster', () => {
  const open = () => {
    const cluster = new FakeCluster();
    return { source: cluster, cluster };
  };
  sourceContract(open);
  compactionContract(open);
});

describe('a recording', () =>
  sourceContract(() => {
    const cluster = new FakeCluster();
    const history = [];
    cluster.history.push = ({ type, event }) => history.push({ type, object: event });
    return { source: new RecordedSource(history), cluster };
  }));

describe('the fake objects', () =>
  objectsContract(() => {
    const source = new FakeObjects();
    return { source, put: (object) => source.put(object) };
  }));

import { FolderArchive, FolderDayStore } from '../../../../lambda/stores/folder/archive.js';
import { dayStoreContract } from '../../../contract/day-store.js';
import { scratchFolder } from '../../../support/scratch.js';

dayStoreContract(() => {
  const archive = new FolderArchive(scratchFolder());
  return { archive, days: new FolderDayStore(archive) };
});

// The secret in what a versioned bucket has kept of objects that were replaced, or that retention has deleted.

import { gunzipSync } from 'node:zlib';
import pMap from 'p-map';
import { FORWARD_KEY_PREFIX } from '../../lambda/forward/state/progress.js';
import { compactedPrefix, EVENTS_PREFIX, eventsPrefix } from '../../lambda/log/keys.js';
import { holds, silencesHold } from './alerts.js';
import type { Copy, Search } from './copy.js';
import { hasText, parquetHolds, searchReadable } from './log.js';
import type { OldVersion } from './rewriter.js';

const AT_ONCE = 8;

export async function searchOldVersions(search: Search, cluster: string): Promise<Copy[]> {
  const { storage, rewriter, clean } = search;
  async function searchOne(version: OldVersion): Promise<Copy[]> {
    const where = `${storage.archive.url}/${version.key}, version ${version.id}`;
    if (clean.has(where)) return [];
    search.onProgress(`${cluster}, old versions`, 1, 1);
    if (await versionHolds(search, cluster, version, where))
      return [{ kind: 'oldVersions', where, clean: version.remove }];
    clean.set(where, version.id);
    return [];
  }
  const copies: Copy[] = [];
  for (const prefix of [eventsPrefix(cluster), compactedPrefix(cluster), `${FORWARD_KEY_PREFIX}${cluster}/_`]) {
    copies.push(...(await pMap(rewriter.oldVersions(prefix), searchOne, { concurrency: AT_ONCE })).flat());
  }
  return copies;
}

async function versionHolds(search: Search, cluster: string, { key, read }: OldVersion, url: string): Promise<boolean> {
  if (key.startsWith(FORWARD_KEY_PREFIX)) {
    const [stored, { redact }] = [JSON.parse(gunzipSync(await read()).toString()), search.secret];
    return key.includes('/_alerts-') ? holds(cluster, stored, redact) : silencesHold(stored, redact);
  }
  if (!key.startsWith(EVENTS_PREFIX)) return hasText(key) && parquetHolds(await read(), search.secret);
  // A damaged version that was restored over is of no use, and may hold it.
  const found = await searchReadable({ ...search, problems: new Set() }, { key, url, body: await read() });
  return !found || found.records > 0 || found.remains;
}

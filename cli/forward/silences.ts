// Silences as `silence` and `status` show them.

import { readSilences, type Silence } from '../../lambda/forward/alerts/silences.js';
import type { MemoryStore } from '../../lambda/forward/state/memory-store.js';
import { formatTime } from '../../lambda/time.js';
import { Columns } from '../output/columns.js';

export interface ShownSilence extends Pick<Silence, 'id' | 'comment' | 'namespaces' | 'reasons'> {
  cluster: string;
  for?: string;
  startsAt: string;
  endsAt: string;
}

export function shown(cluster: string, { id, startsAt, endsAt, for: subject, ...rest }: Silence): ShownSilence {
  return { id, cluster, ...rest, for: subject?.text, startsAt: formatTime(startsAt), endsAt: formatTime(endsAt) };
}

export async function activeSilences(store: MemoryStore, cluster: string): Promise<ShownSilence[]> {
  const { silences = [] } = (await readSilences(store, cluster)).value ?? {};
  return silences.filter(({ endsAt }) => endsAt > Date.now()).map((it) => shown(cluster, it));
}

export function tableOf(silences: ShownSilence[]): string {
  const rows = silences.map((it) => {
    const filters = [
      it.namespaces && `-n ${it.namespaces}`,
      it.for && `--for ${it.for}`,
      it.reasons && `--reason ${it.reasons}`,
    ];
    return [
      it.id,
      it.cluster,
      `${it.endsAt.slice(0, 19)}Z`,
      filters.filter(Boolean).join(' ') || 'every alert',
      it.comment,
    ];
  });
  return new Columns().format([['SILENCE', 'CLUSTER', 'UNTIL', 'HOLDS BACK', 'COMMENT'], ...rows]).join('\n');
}

import { onTestFinished } from 'vitest';
import { openDestination } from '../../lambda/forward/destinations/open.js';
import { lineOf } from '../../lambda/log/record-lines.js';
import { toRecord } from '../../lambda/model/record.js';
import { formatTime } from '../../lambda/time.js';

export const HOSTILE = '<!channel> <https://evil.example|click> @here `x` & www.evil.example\r\nBcc: a@evil.example';

export const anAlert = (fields = {}) => ({
  ...{ key: 'k1', status: 'firing', route: 'crashes', severity: 'warning', cluster: 'prod', occurrences: 12 },
  group: { namespace: 'shop', reason: 'BackOff', workload: 'web' },
  latest: { message: 'Back-off restarting', object: 'Pod/web-0', exitReason: 'OOMKilled', exitCode: 137 },
  ...{ firstSeen: '2026-03-04T10:00:00.000Z', lastSeen: '2026-03-04T10:04:00.000Z', at: '2026-03-04T10:05:00.000Z' },
  ...fields,
});

export const hostileAlert = (fields = {}) =>
  anAlert({
    group: { namespace: '$(reboot)', reason: HOSTILE, workload: HOSTILE },
    latest: { message: HOSTILE + '&<'.repeat(450), object: HOSTILE, exitReason: HOSTILE },
    ...fields,
  });

const ENVELOPE = { id: 'msg_1', timestamp: '2026-03-04T10:05:00.000Z', cluster: 'prod', route: 'crashes' };

export const alertMessage = (...alerts) => ({ ...ENVELOPE, kind: 'alerts', alerts });

export function recordMessage(events, columns = {}) {
  const provenance = { cluster: 'prod', origin: 'list', collectedAt: formatTime(Date.now()) };
  return {
    ...ENVELOPE,
    kind: 'records',
    sequence: 's1',
    records: events.map((it) => lineOf({ ...toRecord(it, provenance), ...columns })),
  };
}

/** The real adapter, for one test. */
export async function opened(settings, env = {}) {
  const destination = await openDestination(
    { settings },
    { env, archiveUrl: 's3://bucket', signal: new AbortController().signal },
  );
  onTestFinished(() => destination.close());
  return destination;
}

export const sendOne = async (settings, message, env?) => (await opened(settings, env)).send(message);

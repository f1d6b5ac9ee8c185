// An archive into which a secret has leaked, and a search for it that shares no code with `redact`.
import { gunzipSync } from 'node:zlib';
import { parquetMetadata } from 'hyparquet';
import { compact } from '../../lambda/compact/run.js';
import { openStorage } from '../../lambda/stores/open.js';
import { DAY, formatTime, HOUR, MINUTE } from '../../lambda/time.js';
import { commandsOn } from './archives.js';
import { rowsOfDayFile } from './compaction.js';
import { down, routesOf } from './fakes/forward.js';
import { Teams } from './fakes/teams.js';
import { scratchFile } from './scratch.js';

export const SECRET = 'plum"Tree<71>\\ok';
/** Any of its spellings holds this. */
export const TRACE = 'plum';
export const LABEL = 'plumberry77';

const MIDNIGHT = Math.floor(Date.now() / DAY) * DAY;

/** In two closed days and the open one: messages, quoted JSON, an annotation, a label, a cut message, and an import. */
export async function leakInto(where) {
  const storage = await openStorage(where);
  const { archive, checkpoints, state, memory } = storage;
  const routes = routesOf(
    { alert: { resolveAfter: '20d', groupBy: ['workload', 'labels.team'] }, to: ['webhook', 'slack'] },
    { to: ['otlp'] },
  );
  const world = new Teams({ archive, checkpoints, state, memory, routes, now: MIDNIGHT - 2 * DAY - HOUR });
  world.objects.put({ kind: 'Namespace', metadata: { name: 'shop' } });
  world.addPod('db-0', { team: LABEL });
  world.answers.slack = down;
  const keepAlive = async (until) => {
    world.now = until;
    await world.collectAt([], () => world.now, { eventTtl: 9 * DAY });
  };
  await world.minute();
  await world.minute(world.happen('web-0', 2, { message: `login with ${SECRET} failed` }), world.happen('clean-0'));
  await keepAlive(MIDNIGHT - 2 * DAY + HOUR);
  await world.minute(world.happen('clean-0', 3));
  await keepAlive(MIDNIGHT - DAY + HOUR);
  const annotated = {
    metadata: { name: 'annotated', namespace: 'shop', annotations: { note: JSON.stringify({ key: SECRET }) } },
  };
  await world.minute(
    world.happen('web-0', 3, { message: `login with ${SECRET} failed` }),
    world.happen('api-0', 1, annotated),
  );
  await world.minute(world.happen('db-0'), world.happen('long-0', 1, { message: `${'x '.repeat(4093)}${SECRET}` }));
  await world.minute(world.happen('cut-0', 1, { message: `${'y'.repeat(993)}${SECRET}` }));

  const nameless = (count, key) => ({
    ...{ involvedObject: { kind: 'Pod', namespace: 'shop', name: 'old-0' }, type: 'Warning', reason: 'Failed', count },
    ...{
      message: `bad key ${key}`,
      firstTimestamp: formatTime(MIDNIGHT - 3 * DAY),
      lastTimestamp: formatTime(MIDNIGHT - 3 * DAY + count * MINUTE),
    },
  });
  const log = scratchFile(
    'old.ndjson',
    [nameless(1, SECRET), nameless(4, SECRET), nameless(3, LABEL)].map((it) => JSON.stringify(it)).join('\n'),
  );
  const commands = commandsOn(where.archive);
  await commands.run('import', log, '--cluster', 'prod');
  await compact({}, { archive, days: await storage.openDays() }, Date.now);
  const texts = scratchFile('leaked.txt', `\ufeff${SECRET}\r\n\r\n${LABEL} \r\n`);
  const table = where.table ? ['--table', where.table] : [];
  return { world, log, texts, ...commands, redact: ['redact', '--text-file', texts, '--yes', '--json', ...table] };
}

async function unpacked(bytes) {
  if (bytes.subarray(0, 2).toString('hex') === '1f8b')
    return `${bytes.toString('latin1', 0, 2000)} ${gunzipSync(bytes)}`;
  if (bytes.toString('latin1', 0, 4) !== 'PAR1') return bytes.toString();
  const rollup = parquetMetadata(new Uint8Array(bytes).buffer).key_value_metadata?.find(({ key }) =>
    key.endsWith('rollup'),
  );
  const rows = await rowsOfDayFile(bytes);
  return JSON.stringify([rows, rollup && (await unpacked(Buffer.from(rollup.value, 'base64')))]);
}

/** The names of those of the `objects` that hold it. */
export async function holding(objects, trace = TRACE) {
  const names = [];
  for (const [name, bytes] of objects) if ((await unpacked(bytes)).includes(trace)) names.push(name);
  return names;
}

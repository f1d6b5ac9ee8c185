import pMap from 'p-map';
import { messageOf } from '../errors.js';
import type { Log } from '../log/reader.js';
import { latestCheckpoint } from '../log/status.js';
import { type Clock, MINUTE, SECOND } from '../time.js';
import { evaluate } from './alerts/evaluate.js';
import { type AlertingFile, register } from './alerts/memory.js';
import { catchUp, type Source } from './catch-up.js';
import type { ForwardPorts, ForwardRequest } from './context.js';
import type { Destination, Outcome } from './destination.js';
import type { DeliveryResult, ForwardResult } from './result.js';
import type { Target } from './routes/compile.js';
import { type Bookmark, openBookmarks, saveBookmarks } from './state/bookmarks.js';
import { readDeclared } from './state/declared.js';

interface Run {
  request: Required<Pick<ForwardRequest, 'timeLeft'>> & ForwardRequest;
  ports: ForwardPorts;
  clock: Clock;
}

/** Each holds a batch and a memory. */
const CLUSTERS_AT_ONCE = 4;

/** A destination that takes this long to fail is asked nothing more in the run. */
const HANG_MS = 5 * SECOND;

/** Sends each destination what it is owed. Any number of runs may overlap, and any may die at any point. */
export async function forward(given: ForwardRequest, ports: ForwardPorts, clock: Clock): Promise<ForwardResult> {
  const request = { timeLeft: () => Number.POSITIVE_INFINITY, ...given };
  const run = { request, ports, clock };
  const { runId, routes } = request;
  const errors: string[] = [];
  const report = (error: unknown): undefined => {
    errors.push(messageOf(error));
  };
  const file = await register(ports.memory, routes, clock()).catch(report);
  const declared = await readDeclared(ports.state, request.source).catch(report);

  const sources = await readClusters(run, file);
  const evaluated = sources.flatMap(({ cluster, alerts }) => (alerts && alerts.state !== 'busy' ? cluster : []));
  if (evaluated.some((it) => !file?.clusters.includes(it)))
    await register(ports.memory, routes, clock(), evaluated).catch(report);

  const deliveries = await Promise.all(
    routes.targets.map((target) => {
      const hasCursors = target.recordRoutes.length > 0 || (declared?.hadRecords(target.name) ?? true);
      const reportOwn = (error: unknown): undefined => report(`${target.name}: ${messageOf(error)}`);
      return serve(run, target, sources, hasCursors, reportOwn).catch(reportOwn);
    }),
  );
  for (const { alerts, done } of sources) await alerts?.clear(done).catch(report);
  await declared?.save(routes.targets).catch(report);
  return { runId, deliveries: deliveries.flatMap((it) => it ?? []), errors };
}

/** Works out each cluster's alerts, in half of the run's time. Each minute another cluster goes first. */
async function readClusters({ request, ports, clock }: Run, file: AlertingFile | undefined): Promise<Source[]> {
  const { clusters, timeLeft } = request;
  const first = Math.floor(clock() / MINUTE) % clusters.length;
  const order = [...clusters.slice(first), ...clusters.slice(0, first)];
  const endsAt = clock() + timeLeft() / 2;

  async function read(cluster: string, index: number): Promise<Source[]> {
    const source: Source = { cluster, done: new Map() };
    try {
      const end = await latestCheckpoint(ports, cluster);
      if (!end) return [];
      const log: Log = { archive: ports.archive, cluster, end };
      source.log = log;
      const turnsLeft = Math.ceil((order.length - index) / CLUSTERS_AT_ONCE);
      const until = clock() + (endsAt - clock()) / Math.min(2, turnsLeft);
      source.alerts = file && (await evaluate({ request, ports, file, log, clock, until }));
    } catch (error) {
      source.error = messageOf(error);
    }
    return [source];
  }
  return (await pMap(order, read, { concurrency: CLUSTERS_AT_ONCE })).flat();
}

/** One cluster after another, since a destination's rate limit is for them all. */
async function serve(
  { request, ports, clock }: Run,
  target: Target,
  sources: Source[],
  hasCursors: boolean,
  report: (error: unknown) => void,
): Promise<DeliveryResult[]> {
  const { timeLeft } = request;
  const bookmarks = hasCursors ? await openBookmarks(ports.state, target.name, clock()) : undefined;
  let opened: Promise<Destination> | undefined;
  const destination = (): Promise<Destination> => {
    opened ??= ports.open(target).then((it) => givingUpOnHang(it, clock));
    return opened;
  };

  const results: DeliveryResult[] = [];
  const reached: Bookmark[] = [];
  for (const [index, source] of sources.entries()) {
    // Each has a share of the time, so that no backlog starves the others.
    const until = clock() + timeLeft() / Math.min(4, sources.length - index);
    const hasTime = (): boolean => timeLeft() > 0 && clock() < until;
    const { result, bookmark } = await catchUp({
      request,
      ports,
      target,
      source,
      clock,
      hasTime,
      destination,
      bookmarks,
    });
    if (result) results.push(result);
    if (bookmark) reached.push(bookmark);
  }
  (await opened?.catch(() => undefined))?.close();
  if (bookmarks) await saveBookmarks(ports.state, target.name, reached).catch(report);
  return results.sort((a, b) => (a.cluster < b.cluster ? -1 : 1));
}

function givingUpOnHang(destination: Destination, clock: Clock): Destination {
  let hang: Outcome | undefined;
  return {
    async send(message) {
      if (hang) return hang;
      const started = clock();
      const outcome = await destination.send(message);
      if (outcome.kind === 'failed' && clock() - started >= HANG_MS) hang = { kind: 'failed', why: outcome.why };
      return outcome;
    },
    close: () => destination.close(),
  };
}

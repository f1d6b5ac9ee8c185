import { messageOf } from '../errors.js';
import { type Clock, MINUTE } from '../time.js';
import { catchUp } from './catch-up.js';
import type { ForwardPorts, ForwardRequest } from './context.js';
import type { Destination } from './destination.js';
import type { DeliveryResult, ForwardResult } from './result.js';
import type { Target } from './routes/compile.js';
import { type Bookmark, openBookmarks, saveBookmarks } from './state/bookmarks.js';
import { recordDestinations } from './state/status.js';

/** Sends each destination what it is owed. Any number of runs may overlap, and any may die at any point. */
export async function forward(request: ForwardRequest, ports: ForwardPorts, clock: Clock): Promise<ForwardResult> {
  const { runId, source } = request;
  const { targets } = request.routes;
  const errors: string[] = [];
  const deliveries = await Promise.all(
    targets.map(async (target) => {
      const report = (error: unknown): undefined => {
        errors.push(`${target.name}: ${messageOf(error)}`);
      };
      const served = await serve(target, request, ports, clock).catch(report);
      if (served) await saveBookmarks(ports.state, target.name, served.reached).catch(report);
      return served?.results ?? [];
    }),
  );
  if (source !== undefined) {
    const names = targets.map(({ name }) => name);
    await recordDestinations(ports.state, source, names).catch((error: unknown) => errors.push(messageOf(error)));
  }
  return { runId, deliveries: deliveries.flat(), errors };
}

/** One cluster after another, since a destination's rate limit is for them all. */
async function serve(
  target: Target,
  request: ForwardRequest,
  ports: ForwardPorts,
  clock: Clock,
): Promise<{ results: DeliveryResult[]; reached: Bookmark[] }> {
  const { clusters, timeLeft = () => Number.POSITIVE_INFINITY } = request;
  const bookmarks = await openBookmarks(ports.state, target.name, clock());
  let opened: Promise<Destination> | undefined;
  const destination = (): Promise<Destination> => {
    opened ??= ports.open(target);
    return opened;
  };

  // Each minute another goes first, and each has a share of the time, so that no backlog starves the others.
  const first = Math.floor(clock() / MINUTE) % clusters.length;
  const order = [...clusters.slice(first), ...clusters.slice(0, first)];
  const results: DeliveryResult[] = [];
  const reached: Bookmark[] = [];
  for (const [index, cluster] of order.entries()) {
    const until = clock() + timeLeft() / Math.min(4, order.length - index);
    const hasTime = (): boolean => timeLeft() > 0 && clock() < until;
    const task = { request, ports, target, cluster, clock, hasTime, destination, bookmarks };
    const { result, bookmark } = await catchUp(task);
    if (result) results.push(result);
    if (bookmark) reached.push(bookmark);
  }
  (await opened?.catch(() => undefined))?.close();
  return { results: results.sort((a, b) => (a.cluster < b.cluster ? -1 : 1)), reached };
}

import * as z from 'zod';
import type { Destination } from '../archive/destination.js';
import { parseStored, parseStoredJson } from '../archive/format.js';
import type { Clock } from '../archive/ports.js';
import { type ForwardStore, PROGRESS_FORMAT, storedState } from '../archive/progress.js';
import { recordDestinations } from '../archive/roster.js';
import { messageOf } from '../errors.js';
import { MINUTE } from '../time.js';
import type { ForwardPorts, ForwardRequest } from './context.js';
import type { Target } from './routes/compile.js';
import type { DeliverySummary, ForwardSummary } from './summary.js';
import { takeTurn } from './turn.js';

/** Sends each destination what it is owed. Any number of runs may overlap, and any may die at any point. */
export async function forward(request: ForwardRequest, ports: ForwardPorts, clock: Clock): Promise<ForwardSummary> {
  const { runId, source } = request;
  const { targets } = request.routes;
  const errors: string[] = [];
  const served = targets.map((target) =>
    serve(target, request, ports, clock).catch((error: unknown) => {
      errors.push(`${target.name}: ${messageOf(error)}`);
      return [];
    }),
  );
  const deliveries = (await Promise.all(served)).flat();
  if (source !== undefined) {
    const names = targets.map(({ name }) => name);
    await recordDestinations(ports.state, source, names).catch((error: unknown) => errors.push(messageOf(error)));
  }
  return { runId, deliveries, errors };
}

/** One cluster after another, since a destination's rate limit is for them all. */
async function serve(
  target: Target,
  request: ForwardRequest,
  ports: ForwardPorts,
  clock: Clock,
): Promise<DeliverySummary[]> {
  const { clusters, timeLeft = () => Number.POSITIVE_INFINITY } = request;
  const firstRunAt = await firstRunOf(target, ports.state, clock());
  let opened: Promise<Destination> | undefined;
  const destination = (): Promise<Destination> => {
    opened ??= ports.open(target);
    return opened;
  };

  // Each minute another goes first, and each has a share of the time, so that no backlog starves the others.
  const first = Math.floor(clock() / MINUTE) % clusters.length;
  const order = [...clusters.slice(first), ...clusters.slice(0, first)];
  const summaries: DeliverySummary[] = [];
  for (const [index, cluster] of order.entries()) {
    const until = clock() + timeLeft() / Math.min(4, order.length - index);
    const hasTime = (): boolean => timeLeft() > 0 && clock() < until;
    const summary = await takeTurn({ request, ports, target, cluster, clock, hasTime, destination, firstRunAt });
    if (summary) summaries.push(summary);
  }
  (await opened?.catch(() => undefined))?.close?.();
  return summaries.sort((a, b) => (a.cluster < b.cluster ? -1 : 1));
}

/** In a key, where no cluster can have this name. */
const ANY_CLUSTER = '_any';

const firstRunSchema = z.object({ format: z.literal(PROGRESS_FORMAT), firstRunAt: z.number() });

async function firstRunOf({ name }: Target, store: ForwardStore, now: number): Promise<number> {
  const key = { cluster: ANY_CLUSTER, destination: name };
  const found = await store.read(key);
  const stored = storedState(store, key);
  if (found) return parseStored(firstRunSchema, parseStoredJson(found.text, stored), stored).firstRunAt;
  await store.write(key, { version: 1, text: JSON.stringify({ format: PROGRESS_FORMAT, firstRunAt: now }) });
  return now;
}

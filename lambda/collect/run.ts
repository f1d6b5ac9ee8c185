import { LogbookError } from '../errors.js';
import { type Checkpoint, describeOtherScope } from '../log/checkpoint.js';
import { asKey, parseSettings } from '../settings.js';
import type { Clock } from '../time.js';
import { measureSkew, serverClock } from './clock.js';
import { commit, load, rollOverDay, settle } from './commit.js';
import type { Ports, Run, RunObserver, RunRequest } from './context.js';
import { Enricher } from './enrich/enricher.js';
import { type Identity, type Reading, read } from './read.js';
import { emptyResult, RunFailure, type RunResult } from './result.js';
import { requestSchema } from './settings.js';

/** Archives what lies past a cluster's checkpoint. Any number of runs may overlap, and any may die at any point. */
export async function collect(
  request: RunRequest,
  ports: Ports,
  clock: Clock,
  observer: RunObserver = {},
): Promise<RunResult> {
  parseSettings(requestSchema, { ...request }, asKey);
  const timeLeft = request.timeLeft ?? ((): number => Number.POSITIVE_INFINITY);
  const run: Run = { ...request, ...ports, timeLeft, clock, observer, result: emptyResult(request) };
  run.enricher = request.enrich && new Enricher(run, request.enrich);
  try {
    await steps(run);
    return run.result;
  } catch (error) {
    throw new RunFailure({ ...run.result, caughtUp: false }, error);
  } finally {
    run.enricher?.stop();
  }
}

async function steps(run: Run): Promise<void> {
  if (run.maxClockSkew !== undefined) run.clock = await serverClock(run, run.maxClockSkew);
  const loaded = await load(run);
  run.observer.onLoad?.(loaded);
  const otherScope = describeOtherScope(loaded, run.source.namespace);
  if (otherScope) throw new LogbookError(otherScope);

  const today = await rollOverDay(run, loaded);
  if (today.kind === 'superseded') return;
  const { checkpoint } = today;

  const identity = await identify(run, checkpoint);
  if (run.maxClockSkew === undefined) await measureSkew(run);
  const reading = await read(run, checkpoint, identity);
  const outcome = await commit(run, checkpoint, reading);
  if (outcome.kind === 'committed' || outcome.kind === 'taken') {
    await settle(run, outcome, { nextBatch: checkpoint.nextBatch });
  }
  run.result.caughtUp &&= reading.caughtUp;
  const hasStored = outcome.kind === 'committed' || outcome.kind === 'heartbeat';
  if (hasStored && checkpoint.resourceVersion !== undefined) noteReplay(run.result, reading);
}

function noteReplay(result: RunResult, { whyNotReplayed }: Reading): void {
  result.replayed = whyNotReplayed === undefined;
  if (whyNotReplayed) result.whyNotReplayed = whyNotReplayed;
}

async function identify(run: Run, { clusterUid: known }: Checkpoint): Promise<Identity> {
  const clusterUid = (await run.source.identify()) ?? known;
  const replaced = known !== undefined && clusterUid !== known;
  if (replaced && !run.acceptReplacedCluster) {
    throw new LogbookError(
      `this is not the cluster that the archive holds under this name: its ${run.source.namespace ?? 'kube-system'} UID is ${clusterUid}, not ` +
        `${known}. Check --context, or choose another --cluster. If the cluster was rebuilt, pass --cluster-replaced.`,
    );
  }
  return { clusterUid, replaced };
}

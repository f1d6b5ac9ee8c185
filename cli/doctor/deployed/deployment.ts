// `doctor --from`: what can be seen of a stack from the outside.

import { DEFAULT_EVENT_TTL } from '../../../lambda/collect/settings.js';
import { DeniedError } from '../../../lambda/errors.js';
import { type Checkpoint, describeFuture, lagSeconds, maxLag } from '../../../lambda/log/checkpoint.js';
import { listClusters, listDays, newestBatch } from '../../../lambda/log/listing.js';
import type { Archive } from '../../../lambda/log/ports.js';
import { Deployments, type FoundDeployment } from '../../../lambda/stores/aws/parameters.js';
import { openStorage, type Storage } from '../../../lambda/stores/open.js';
import { counted, formatCount } from '../../../lambda/text.js';
import { formatDuration, formatTime, HOUR, MINUTE, SECOND } from '../../../lambda/time.js';
import { countByCluster } from '../../../query/count.js';
import { QueryError } from '../../../query/engines/engine.js';
import type { CollectFlags } from '../../collect-flags.js';
import type { Target } from '../../find-deployment.js';
import { checkReplay } from '../archive.js';
import { type Checklist, type Finding, fail, ok, warn, warnIfDenied } from '../checklist.js';
import { checkFunctionAccess } from './access.js';
import { checkAlarm, checkTopic } from './alarms.js';
import { checkRuns, checkSchedule } from './runs.js';

export async function checkDeployment(list: Checklist, target: Target, where: CollectFlags): Promise<void> {
  list.add(
    'deployment',
    ok(`${target.name} is in account ${target.account} and ${target.region}, on ${where.archive}`),
  );
  const topics = new Set<string>();
  await checkJobs(list, target, topics);
  const archive = await findArchive(list, target);
  if (archive && archive !== target) await checkJobs(list, archive, topics);
  for (const topic of topics) await list.prove('subscriber', () => checkTopic(topic));

  const storage = await openStorage(where);
  await checkLags(list, target, storage, where.cluster);
  const workgroup = archive?.archive.workgroup;
  if (workgroup) await list.prove('Athena', () => checkAthena(storage.archive, workgroup, where.cluster));
}

async function checkJobs(list: Checklist, deployment: FoundDeployment, topics: Set<string>): Promise<void> {
  for (const job of deployment.jobs) {
    await list.prove(`${job.name} schedule`, () => checkSchedule(deployment, job));
    await list.prove(`${job.name} runs`, () => checkRuns(deployment, job));
    if (job.name === 'collect') await checkFunctionAccess(list, deployment, job);
    for (const alarm of job.alarms)
      await list.prove(`${job.name} alarm`, () => checkAlarm(deployment, job, alarm, topics));
  }
}

/** The parameter that lists the archive's own jobs. */
async function findArchive(list: Checklist, target: Target): Promise<FoundDeployment | undefined> {
  const { name, url, account, region } = target.archive;
  if (name === target.name) return target;
  const unseen = warn(
    `not checked: compaction, routes and Athena are with the archive, in account ${account} and ${region}. ` +
      `Run doctor there, with --from ${name ?? '<the archive>'}.`,
  );
  if (account !== target.account) {
    list.add('archive', unseen);
    return undefined;
  }
  const isIt = (it: FoundDeployment): boolean => it.archive.url === url && it.archive.name === it.name;
  const deployments = new Deployments(region);
  return list.check(
    'archive',
    async () => (name === undefined ? (await deployments.list()).found.find(isIt) : deployments.get(name)),
    (found) => (found ? ok(`it is ${found.name}`) : unseen),
    warnIfDenied,
  );
}

async function checkLags(list: Checklist, target: Target, storage: Storage, only?: string): Promise<void> {
  const allClusters = async (): Promise<string[]> => {
    const collected = (await storage.checkpoints?.clusters()) ?? [];
    return [...new Set([...collected, ...(target.writers ?? [])])].sort();
  };
  const judge = ({ length }: string[]): Finding =>
    length > 0 ? ok(`it has ${counted(length, 'cluster')}`) : warn('it has none yet. Deploy a collector on it.');
  const clusters = only ? [only] : await list.check('clusters', allClusters, judge, warnIfDenied);

  const ownJob = target.jobs.find(({ name }) => name === 'collect');
  for (const cluster of clusters ?? []) {
    const interval = ownJob && cluster === target.collector?.cluster ? ownJob.intervalSeconds * SECOND : undefined;
    let checkpoint: Checkpoint | undefined;
    await list.prove('lag', async () => {
      checkpoint = await storage.checkpoints?.load(cluster);
      return checkLag(storage.archive, cluster, checkpoint, interval);
    });
    checkReplay(list, cluster, checkpoint);
  }
}

/** `interval` is undefined for a collector of another stack, whose own `doctor` knows more. */
async function checkLag(
  archive: Archive,
  cluster: string,
  checkpoint?: Checkpoint,
  interval?: number,
): Promise<Finding> {
  const newest = await newestBatch(archive, cluster);
  const ownDoctor = `Run "kube-logbook doctor --from ${cluster}" in its collector's account and region.`;
  const fix = interval === undefined ? ownDoctor : 'The checks of its runs and its function say why.';
  if (!checkpoint || (checkpoint.coveredUntil === undefined && !checkpoint.pass)) {
    return (interval === undefined ? warn : fail)(`${cluster} has not been collected yet. ${fix}`);
  }
  const future = describeFuture(checkpoint, Date.now());
  if (future) return fail(`${cluster}: ${future}`);

  const lag = lagSeconds(checkpoint, Date.now()) * SECOND;
  const behind = `${cluster} is ${formatDuration(lag)} behind`;
  if (lag > (interval === undefined ? DEFAULT_EVENT_TTL : maxLag(interval))) return fail(`${behind}. ${fix}`);
  if (lag > maxLag(interval ?? MINUTE)) return warn(`${behind}, which only a long interval explains. ${fix}`);
  // Each day begins with a batch, so retention cannot have taken them all.
  if (!newest) return fail(`${cluster} has a checkpoint, and no batch in ${archive.url}. Check what deletes them.`);
  return ok(`${behind}, at batch ${checkpoint.nextBatch - 1}`);
}

/** Counts the last hour in the bucket and in Athena, whose tables give no rows and no error where they are wrong. */
async function checkAthena(archive: Archive, workgroup: string, cluster: string | undefined): Promise<Finding> {
  const now = Date.now();
  const scope = { archive: archive.url, cluster, since: now - HOUR, until: now };
  const hour = `the hour to ${formatTime(now)}`;

  const logged = await (cluster === undefined ? listClusters(archive) : listDays(archive, cluster));
  if (logged.length === 0) return warn('not checked: nothing is archived yet.');
  const before = await countByCluster(scope);
  const athena = await countByCluster(scope, workgroup).catch(asDenial);
  const differing = (most: Map<string, number>): string[] =>
    [...new Set([...most.keys(), ...athena.keys()])].filter((name) => {
      const count = athena.get(name) ?? 0;
      return count < (before.get(name) ?? 0) || count > (most.get(name) ?? 0);
    });
  // The log only grows, so a batch that landed meanwhile puts Athena's count between two of the archive's own.
  const after = differing(before).length > 0 ? await countByCluster(scope) : before;

  const wrong = differing(after).map(
    (name) =>
      `${formatCount(athena.get(name) ?? 0)} records of ${name}, and the archive has ${formatCount(before.get(name) ?? 0)}`,
  );
  if (wrong.length > 0) {
    return fail(
      `for ${hour}, Athena counts ${wrong.join('; ')}. A cluster must be in the tables' projection: wait for the next ` +
        'compaction, or deploy the archive with it in extraClusters. Else check that nobody has edited the tables.',
    );
  }
  const total = [...athena.values()].reduce((sum, count) => sum + count, 0);
  if (total === 0) return warn(`not checked: Athena answers, but ${hour} has no Event to count.`);
  return ok(`it counts ${formatCount(total)} in ${hour}, as the archive does`);
}

/** Athena reads Glue and S3 with the caller's rights, and reports a lack of them as a failed query. */
function asDenial(error: unknown): never {
  const denial = /Access ?Denied|Permission.denied|not authorized|Insufficient .*permission/i;
  throw error instanceof QueryError && denial.test(error.message) ? new DeniedError(error.message) : error;
}

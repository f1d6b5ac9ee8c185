// `doctor --from`: what can be seen of a stack from the outside.

import type { Checkpoint } from '../../../lambda/log/checkpoint.js';
import { Deployments, type FoundDeployment } from '../../../lambda/stores/aws/parameters.js';
import { openStorage } from '../../../lambda/stores/open.js';
import { counted } from '../../../lambda/text.js';
import { SECOND } from '../../../lambda/time.js';
import type { Target } from '../../find-deployment.js';
import { checkReplay } from '../archive.js';
import { type Checklist, type Finding, ok, warn, warnIfDenied } from '../checklist.js';
import { checkFunctionAccess } from './access.js';
import { checkAlarm } from './alarms.js';
import { checkAthena } from './athena.js';
import { checkLag } from './lag.js';
import { checkRuns } from './runs.js';
import { checkSchedule } from './schedule.js';
import { checkTopic } from './topic.js';

interface Where {
  archive: string;
  table?: string;
  cluster?: string;
}

export async function checkDeployment(list: Checklist, target: Target, where: Where): Promise<void> {
  list.add(
    'deployment',
    ok(`${target.name} is in account ${target.account} and ${target.region}, on ${where.archive}`),
  );
  const topics = new Set<string>();
  await checkJobs(list, target, topics);
  const archive = await findArchive(list, target);
  if (archive && archive !== target) await checkJobs(list, archive, topics);
  for (const topic of topics) await list.prove('subscriber', () => checkTopic(topic));

  await checkLags(list, target, where);
  const workgroup = archive?.archive.workgroup;
  if (workgroup) await list.prove('Athena', () => checkAthena(where.archive, workgroup, where.cluster));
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

async function checkLags(list: Checklist, target: Target, where: Where): Promise<void> {
  const storage = await openStorage(where);
  const allClusters = async (): Promise<string[]> => {
    const collected = (await storage.checkpoints?.clusters()) ?? [];
    return [...new Set([...collected, ...(target.writers ?? [])])].sort();
  };
  const judge = ({ length }: string[]): Finding =>
    length > 0 ? ok(`it has ${counted(length, 'cluster')}`) : warn('it has none yet. Deploy a collector on it.');
  const clusters = where.cluster ? [where.cluster] : await list.check('clusters', allClusters, judge, warnIfDenied);

  const ownJob = target.jobs.find(({ name }) => name === 'collect');
  for (const cluster of clusters ?? []) {
    const interval = ownJob && cluster === target.collector?.cluster ? ownJob.intervalSeconds * SECOND : undefined;
    let checkpoint: Checkpoint | undefined;
    await list.prove('lag', async () => {
      checkpoint = await storage.checkpoints?.load(cluster);
      return checkLag(storage.archive, { cluster, checkpoint, interval });
    });
    checkReplay(list, cluster, checkpoint);
  }
}

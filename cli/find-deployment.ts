import { parameterName } from '../lambda/catalog/deployment.js';
import { DeniedError, ignoringErrors, LogbookError } from '../lambda/errors.js';
import { closestName } from '../lambda/settings.js';
import { Deployments, type FoundDeployment } from '../lambda/stores/aws/parameters.js';

export interface Target extends FoundDeployment {
  /** The cluster that the name stands for. An archive's own name stands for all of its clusters. */
  cluster?: string;
}

/** In an archive's account, the name of a writer's cluster leads to the archive. */
export async function findDeployment(name: string): Promise<Target> {
  const deployments = new Deployments();
  const own = await deployments.get(name);
  if (own) return { ...own, cluster: own.collector?.cluster };

  // A reader of one cluster may see only its own parameter.
  const all = (await deployments.list().catch(ignoringErrors(DeniedError)))?.found ?? [];
  const holders = all.filter(({ writers }) => writers?.includes(name));
  const [holder] = holders;
  if (holder && holders.length === 1) return { ...holder, cluster: name };
  if (holder) {
    const archives = holders.map((it) => it.name).join(' and ');
    throw new LogbookError(`${name} writes to ${archives}. Choose with --from ${holder.name} --cluster ${name}.`);
  }

  const names = all.flatMap((it) => [it.name, ...(it.writers ?? [])]);
  const meant = closestName(name, names);
  const others = names.length > 0 ? `There is: ${names.join(', ')}. ` : '';
  const fix = `${meant ? `Did you mean ${meant}? ` : others}Check AWS_PROFILE and AWS_REGION.`;
  const region = await deployments.region();
  throw new LogbookError(`nothing named ${name} is deployed in ${region}: SSM has no ${parameterName(name)}. ${fix}`);
}

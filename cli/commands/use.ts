import * as z from 'zod';
import { regionName } from '../../lambda/catalog/deployment.js';
import { UsageError } from '../../lambda/errors.js';
import { clusterName } from '../../lambda/log/location.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { Deployments, type FoundDeployment } from '../../lambda/stores/aws/parameters.js';
import { findDeployment } from '../find-deployment.js';
import { Columns } from '../output/columns.js';
import { note, print, printJson } from '../terminal.js';
import { clearDefault, describeDefault, loadDefault, type SavedDefault, saveDefault, switchTo } from '../user-files.js';

const useFlags = z.object({
  name: clusterName.optional(),
  profile: z.string().min(1, 'must name an AWS profile').optional(),
  region: regionName.optional(),
  clear: z.boolean().default(false),
  json: z.boolean().default(false),
});

type UseFlags = z.output<typeof useFlags>;

export async function run(options: Record<string, unknown>, [name]: string[]): Promise<number> {
  const flags = parseSettings(useFlags, { ...options, name }, (key) => (key === 'name' ? 'the name' : asFlag(key)));
  if (flags.clear) await clear(flags);
  else if (flags.name !== undefined) await save(flags.name, flags);
  else await show(flags);
  return 0;
}

async function clear({ name, json }: UseFlags): Promise<void> {
  if (name !== undefined) throw new UsageError('give either a name or --clear.');
  await clearDefault();
  if (json) printJson({ default: null });
  else print('There is no default now.');
}

/** Only what was found is saved, so a typo leaves the old default in place. */
async function save(name: string, flags: UseFlags): Promise<void> {
  switchTo(flags);
  const { account, region } = await findDeployment(name);
  const saved: SavedDefault = { format: 1, name, account, region, profile: process.env.AWS_PROFILE || undefined };
  await saveDefault(saved);
  if (flags.json) printJson({ default: saved });
  else print(`The default is now ${describeDefault(saved)}.`);
  if (process.env.KUBE_LOGBOOK_ARCHIVE) note('KUBE_LOGBOOK_ARCHIVE is set, and wins over the default. Unset it.');
}

async function show(flags: UseFlags): Promise<void> {
  const saved = await loadDefault();
  if (!flags.json) print(saved ? `The default is ${describeDefault(saved)}.` : 'There is no default.');
  // Another profile has a region of its own.
  switchTo(flags.profile ? flags : { profile: saved?.profile, region: flags.region ?? saved?.region });

  const deployments = new Deployments();
  const { found, problems } = await deployments.list();
  for (const problem of problems) note(problem);
  const deployed = found.map(summarize);
  if (flags.json) return printJson({ default: saved ?? null, deployed });
  if (found.length === 0) {
    return note(`Nothing is deployed in ${await deployments.region()} of this account. Try --profile or --region.`);
  }
  const rows = deployed.map(({ name, account, region, archive, jobs, writers }) => [
    name,
    account,
    region,
    archive,
    jobs.join(',') || '-',
    writers.join(',') || '-',
  ]);
  print(new Columns().format([['NAME', 'ACCOUNT', 'REGION', 'ARCHIVE', 'JOBS', 'WRITERS'], ...rows]).join('\n'));
}

function summarize({ name, account, region, archive, jobs, writers = [] }: FoundDeployment) {
  const { url, table, workgroup = null } = archive;
  return { name, account, region, archive: url, table, workgroup, jobs: jobs.map((job) => job.name), writers };
}

import { randomUUID } from 'node:crypto';
import { mkdtemp, readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { collect } from '../lambda/collect/run.js';
import { DEFAULT_EVENT_TTL } from '../lambda/collect/settings.js';
import { NoKubeconfigError, readKubeconfigs } from '../lambda/kubernetes/login/kubeconfig.js';
import { RecordedSource } from '../lambda/kubernetes/recording.js';
import { FolderArchive } from '../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../lambda/stores/folder/checkpoints.js';
import { openStorage } from '../lambda/stores/open.js';
import { runAndExit } from './exit.js';
import { archiveFlags } from './flags.js';
import { describeRun } from './output/run-result.js';
import { createProgram } from './program.js';
import { note, print } from './terminal.js';

/** `npm start`: `collect`, with any flags given. With no flag and no kubeconfig, a recording stands in for a cluster. */
await runAndExit(async () => {
  const flags = process.argv.slice(2);
  const isLive = flags.length > 0 || hasKubeconfig();
  const archive = isLive ? await collectFromCluster(flags) : await collectFromRecording();
  if (process.exitCode) return;

  note(`The archive is in ${archive}`);
  const where = `--archive ${/^[\w./:-]+$/.test(archive) ? archive : `"${archive}"`}`;
  const next = [
    isLive ? 'events --since 1h' : 'events --for deploy/web',
    'query --name top-warnings',
    'report --out report.html',
    'verify',
  ];
  print(`\nTry next:\n${next.map((command) => `  node dist/cli/main.js ${command} ${where}`).join('\n')}\n`);
  const recent = isLive ? ['--since', '1d'] : [];
  await createProgram().parseAsync(['summary', '--archive', archive, ...recent], { from: 'user' });
});

function hasKubeconfig(): boolean {
  try {
    readKubeconfigs(undefined, process.env);
    return true;
  } catch (error) {
    if (error instanceof NoKubeconfigError) return false;
    throw error;
  }
}

async function collectFromCluster(flags: string[]): Promise<string> {
  const program = await createProgram().parseAsync(['collect', ...flags], { from: 'user' });
  const archive = program.commands.find((command) => command.name() === 'collect')?.opts().archive;
  return (await openStorage(archiveFlags.parse({ archive }))).archive.url;
}

async function collectFromRecording(): Promise<string> {
  note('There is no kubeconfig, so this collects twice from a recording of a real cluster, into a scratch folder.');
  const lines = (await readFile(new URL('../../cli/recording.ndjson', import.meta.url), 'utf8')).trim().split('\n');
  const folder = await mkdtemp(join(tmpdir(), 'kube-logbook-'));
  const ports = {
    source: new RecordedSource(lines.map((line) => JSON.parse(line))),
    archive: new FolderArchive(folder),
    checkpoints: new FileCheckpointStore(folder),
  };
  const request = {
    cluster: 'demo',
    trigger: 'cli',
    mode: 'list',
    startFrom: 'oldest',
    eventTtl: DEFAULT_EVENT_TTL,
    acceptReplacedCluster: false,
  } as const;
  for (const runId of [randomUUID(), randomUUID()])
    print(describeRun(await collect({ ...request, runId }, ports, Date.now)));
  return folder;
}

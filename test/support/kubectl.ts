import { expect } from 'vitest';
import { program } from '../../scripts/programs.js';
import { BIN, launch } from './cli.js';
import { scratchFile, scratchFolder } from './scratch.js';

export const kubectlCommand = (kubeconfig) => [
  program('kubectl'),
  `--kubeconfig=${kubeconfig}`,
  'get',
  '--raw=/api/v1/events',
];

export const collectCommand = (kubeconfig) => [
  process.execPath,
  BIN,
  'collect',
  `--kubeconfig=${kubeconfig}`,
  `--archive=${scratchFolder()}`,
];

export const run = ([command, ...args], options?) => launch(command, args, options).done;

/** Lists Events with kubectl and then with the CLI, each on its own copy of the kubeconfig. */
async function runBoth(text, start) {
  const results = [];
  for (const commandFor of [kubectlCommand, collectCommand]) {
    const kubeconfig = scratchFile('kubeconfig', text);
    results.push({ ...(await start(commandFor(kubeconfig))), kubeconfig });
  }
  const [kubectl, ours] = results;
  expect(ours.stdout + ours.stderr).not.toContain('s3cr3t');
  return { kubectl, ours };
}

export async function bothGetIn(text, start = run) {
  const { kubectl, ours } = await runBoth(text, start);
  expect(kubectl.status, `kubectl: ${kubectl.stderr}`).toBe(0);
  expect(ours.status, ours.stderr).toBe(0);
  return { kubectl, ours };
}

/** Each must give its own reason, so that a broken fixture cannot pass for a refusal. */
export async function bothRefuse(text, kubectlSays, weSay, start = run) {
  const { kubectl, ours } = await runBoth(text, start);
  expect(kubectl).toMatchObject({ status: 1, stderr: expect.stringMatching(kubectlSays) });
  expect(ours).toMatchObject({ status: 1, stderr: expect.stringMatching(weSay) });
  return { kubectl, ours };
}

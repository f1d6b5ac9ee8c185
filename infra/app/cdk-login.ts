// The CDK does not tell its app of `--profile`, so the app reads it from the CDK's own process. A context look-up would
// have the right credentials, but its answer is cached in cdk.context.json, where it goes stale.

import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { logIn } from '../../cli/aws-login.js';
import { login } from '../../lambda/stores/aws/login.js';

/** Gives this process the credentials that the CDK chose. Unlike the SDK, it takes keys before `AWS_PROFILE`. */
export function logInLikeCdk(outdir: string): void {
  const { env } = process;
  const hasKeys = env.AWS_ACCESS_KEY_ID && env.AWS_SECRET_ACCESS_KEY;
  const chosen = profileOfCdk(outdir) || (hasKeys ? undefined : env.AWS_PROFILE || env.AWS_DEFAULT_PROFILE);
  if (chosen) env.AWS_PROFILE = chosen;
  else delete env.AWS_PROFILE;
  // The SDK would warn of keys beside a profile, which may be the ones that its role is assumed with.
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  login.provider = (settings) => (request) => logIn({ ...settings, logger }, request);
}

function profileOfCdk(outdir: string): string | undefined {
  const { values } = parseArgs({
    args: argumentsOfCdk(outdir),
    options: { profile: { type: 'string' } },
    strict: false,
  });
  const files = ['cdk.json', join(homedir(), '.cdk.json')].filter((file) => existsSync(file));
  const inFiles: unknown[] = files.map((file) => JSON.parse(readFileSync(file, 'utf8')).profile);
  return [values.profile, process.env.CDK_PROFILE, ...inFiles].find((it) => typeof it === 'string');
}

/** While the app runs, the CDK keeps its process id in a lock file. None where it did not start us, or they are hidden. */
function argumentsOfCdk(outdir: string): string[] {
  try {
    const pid = readFileSync(join(outdir, 'synth.lock'), 'utf8');
    if (process.platform === 'linux') return readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0');
    return execFileSync('ps', ['-ww', '-o', 'args=', '-p', pid], { encoding: 'utf8', stdio: 'pipe' }).split(/\s+/);
  } catch {
    return [];
  }
}

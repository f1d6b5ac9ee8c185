// The CDK tells its app neither the command nor `--profile`, so the app reads them from the CDK's own process. A context
// look-up would have the right credentials, but its answer is cached, and it cannot read a template.

import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { logIn } from '../../cli/aws-login.js';
import { login } from '../../lambda/adapters/aws/login.js';

export interface CdkCommand {
  isDeploy: boolean;
  /** The one that the CDK was told to use, whatever AWS's own variables say. */
  profile?: string;
}

export function readCdkCommand(outdir: string): CdkCommand {
  const options = { profile: { type: 'string' } } as const;
  const { values, positionals } = parseArgs({ args: argumentsOfCdk(outdir), options, strict: false });
  const profiles = [
    values.profile,
    process.env.CDK_PROFILE,
    ...['cdk.json', join(homedir(), '.cdk.json')].map(profileIn),
  ];
  return { isDeploy: positionals.includes('deploy'), profile: profiles.find((it) => typeof it === 'string') };
}

/** Gives this process the credentials that the CDK chose. Unlike the SDK, it takes keys before `AWS_PROFILE`. */
export function logInLike({ profile }: CdkCommand): void {
  const { env } = process;
  const hasKeys = env.AWS_ACCESS_KEY_ID && env.AWS_SECRET_ACCESS_KEY;
  const chosen = profile || (hasKeys ? undefined : env.AWS_PROFILE || env.AWS_DEFAULT_PROFILE);
  if (chosen) env.AWS_PROFILE = chosen;
  else delete env.AWS_PROFILE;
  // The SDK would warn of keys beside a profile, which may be the ones that its role is assumed with.
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  login.provider = (settings) => (request) => logIn({ ...settings, logger }, request);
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

function profileIn(file: string): unknown {
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')).profile : undefined;
}

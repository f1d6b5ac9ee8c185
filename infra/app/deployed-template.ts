import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { CloudFormationClient, DescribeStacksCommand, GetTemplateCommand } from '@aws-sdk/client-cloudformation';
import { AssumeRoleCommand, GetCallerIdentityCommand, STSClient, type STSClientConfig } from '@aws-sdk/client-sts';
import {
  type CloudFormationStackArtifact,
  EnvironmentPlaceholders,
  UNKNOWN_ACCOUNT,
  UNKNOWN_REGION,
} from 'aws-cdk-lib/cx-api';
import yaml from 'js-yaml';
import { logIn } from '../../cli/aws-login.js';
import { DeniedError } from '../../lambda/errors.js';
import { askAws, CLIENT_CONFIG, ignoring } from '../../lambda/stores/aws/call.js';
import { login } from '../../lambda/stores/aws/login.js';
import { SECOND } from '../../lambda/time.js';
import type { Template } from './kept-settings.js';

type Config = Pick<STSClientConfig, 'region' | 'credentials' | 'requestHandler' | 'maxAttempts'>;

/** A first deploy that failed or never ran leaves a stack that has nothing to lose. */
const NEVER_CREATED = ['REVIEW_IN_PROGRESS', 'ROLLBACK_IN_PROGRESS', 'ROLLBACK_COMPLETE', 'ROLLBACK_FAILED'];

/** A synth with no network should not wait long to be told so. */
const PATIENCE = { connectionTimeout: 3 * SECOND, socketTimeout: 3 * SECOND };

/** The template that `artifact` would replace. Undefined with no credentials, or no such stack. */
export async function deployedTemplate(artifact: CloudFormationStackArtifact): Promise<Template | undefined> {
  const { stackName, environment } = artifact;
  const { CDK_DEFAULT_ACCOUNT, CDK_DEFAULT_REGION } = process.env;
  const region = environment.region === UNKNOWN_REGION ? CDK_DEFAULT_REGION : environment.region;
  const sts = new STSClient(configFor({ region }));
  const caller = await askAws('sts:GetCallerIdentity', 'these credentials', () =>
    // A login that has expired, or cannot reach AWS, has this name too.
    sts.send(new GetCallerIdentityCommand()).catch(ignoring('CredentialsProviderError', 'from any providers')),
  );
  // The CDK names no account where it has no credentials either.
  if (!caller && !CDK_DEFAULT_ACCOUNT) return undefined;
  if (!caller) throw new DeniedError('the app cannot find the credentials that the CDK uses. Set AWS_PROFILE.');

  const { Account = '', Arn = '' } = caller;
  const accountId = environment.account === UNKNOWN_ACCOUNT ? (CDK_DEFAULT_ACCOUNT ?? Account) : environment.account;
  const place = { accountId, region: await sts.config.region(), partition: Arn.split(':')[1] ?? '' };
  const roles = [artifact.lookupRole?.arn, artifact.assumeRoleArn].filter((it) => it !== undefined);
  // In another account, a stack of this name is another stack, or none.
  const logins = [
    ...(Account === accountId ? [() => sts.config.credentials()] : []),
    ...roles.map((role) => () => assume(sts, EnvironmentPlaceholders.replace(role, place))),
  ];
  let denial: DeniedError | undefined;
  for (const credentialsOf of logins) {
    try {
      return await readTemplate(
        new CloudFormationClient(configFor({ region, credentials: await credentialsOf() })),
        stackName,
      );
    } catch (error) {
      if (!(error instanceof DeniedError)) throw error;
      denial = error;
    }
  }
  throw denial;
}

function configFor(own: Config): Config {
  return { ...CLIENT_CONFIG, requestHandler: { ...CLIENT_CONFIG.requestHandler, ...PATIENCE }, maxAttempts: 2, ...own };
}

async function assume(sts: STSClient, RoleArn: string): Promise<Config['credentials']> {
  const command = new AssumeRoleCommand({ RoleArn, RoleSessionName: 'kube-logbook' });
  const { Credentials } = await askAws('sts:AssumeRole', RoleArn, () => sts.send(command));
  const { AccessKeyId = '', SecretAccessKey = '', SessionToken } = Credentials ?? {};
  return { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey, sessionToken: SessionToken };
}

async function readTemplate(client: CloudFormationClient, StackName: string): Promise<Template | undefined> {
  const described = await askAws('cloudformation:DescribeStacks', StackName, () =>
    client.send(new DescribeStacksCommand({ StackName })).catch(ignoring('ValidationError', 'does not exist')),
  );
  const status = described?.Stacks?.[0]?.StackStatus;
  if (status === undefined || NEVER_CREATED.includes(status)) return undefined;
  const command = new GetTemplateCommand({ StackName });
  const { TemplateBody = '' } = await askAws('cloudformation:GetTemplate', StackName, () => client.send(command));
  // The CDK sends a small template as YAML, and a large one as JSON, which is YAML too.
  return yaml.load(TemplateBody, { schema: yaml.CORE_SCHEMA }) as Template;
}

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

/**
 * The CDK does not tell its app of `--profile`, so the app reads it from the CDK's own process. A context look-up would
 * have the right credentials, but its answer is cached in cdk.context.json, where it goes stale.
 */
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

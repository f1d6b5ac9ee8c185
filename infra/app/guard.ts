// A deploy does not remember the flags of the last one. This holds what it is about to make against what is deployed.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Stack } from 'aws-cdk-lib';
import type { CloudAssembly } from 'aws-cdk-lib/cx-api';
import { LogbookError, UsageError } from '../../lambda/errors.js';
import type { Template } from '../kept-settings.js';
import { logInLikeCdk } from './cdk-login.js';
import type { Context } from './context.js';
import { deployedTemplate } from './deployed-template.js';
import { refusalOf } from './refusal.js';

/** Throws if a deploy of `stack` would take away a setting that its context does not name in `drop`. */
export async function guardSettings(assembly: CloudAssembly, stack: Stack, context: Context): Promise<void> {
  // The CDK asks for no bundling in `destroy`, `list` and `bootstrap`. Nothing else tells them from a deploy.
  if (!stack.bundlingRequired) return;
  logInLikeCdk(assembly.directory);

  const artifact = assembly.getStackArtifact(stack.artifactId);
  let deployed: Template | undefined;
  try {
    deployed = await deployedTemplate(artifact);
  } catch (error) {
    if (!(error instanceof LogbookError)) throw error;
    console.error(
      `kube-logbook: warning: could not check that ${stack.stackName} keeps its settings: ${error.message}`,
    );
  }
  const refusal = deployed && refusalOf(deployed, artifact.template, context);
  if (!refusal) return;
  // Or `cdk deploy --app cdk.out` would deploy what was refused.
  rmSync(join(assembly.directory, 'manifest.json'));
  throw new UsageError(refusal);
}

// A deploy does not remember the flags of the last one. This holds what it is about to make against what is deployed.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Stack } from 'aws-cdk-lib';
import type { CloudAssembly } from 'aws-cdk-lib/cx-api';
import { LogbookError, UsageError } from '../../lambda/errors.js';
import { printable } from '../../lambda/text.js';
import { resourceName } from '../names.js';
import { logInLikeCdk } from './cdk-login.js';
import type { Context } from './context.js';
import { deployedTemplate } from './deployed-template.js';
import { KEPT_SETTINGS, type Template } from './kept-settings.js';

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

interface Loss {
  key: string;
  /** What would go, and what would happen then. */
  told: string;
  /** The value that keeps it. */
  kept: string;
}

/** Why `next` may not replace `deployed`, with the ways to go on. Undefined if it loses only what `drop` names. */
export function refusalOf(deployed: Template, next: Template, { name, section, drop }: Context): string | undefined {
  const losses = lossesOf(deployed, next).filter(({ key }) => !drop.includes(key) && !goesWith(drop, key));
  if (losses.length === 0) return undefined;

  const keys = losses.map(({ key }) => key);
  const toDrop = [...drop, ...keys.filter((key) => !goesWith(keys, key))];
  const entry = Object.fromEntries(losses.map(({ key, kept }) => [key, kept]));
  return [
    `the deployed stack ${resourceName(name)} has settings that this deploy would take away:`,
    ...losses.map(({ told }) => `  ${told}`),
    'To keep them, pass these flags:',
    `  ${losses.map(({ key, kept }) => `-c ${quoted(`${key}=${kept}`)}`).join(' ')}`,
    `or add them to cdk.json, under context.${section}:`,
    `  "${name}": ${JSON.stringify(entry)}`,
    `To take them away, pass -c drop=${toDrop.join(',')}`,
  ]
    .map(printable)
    .join('\n');
}

function lossesOf(deployed: Template, next: Template): Loss[] {
  return Object.entries(KEPT_SETTINGS).flatMap(([key, { loss, read, covers }]) => {
    const after = read(next);
    const lost = read(deployed).filter((value) => !after.some((it) => covers?.(it, value) ?? true));
    if (lost.length === 0) return [];
    const told = covers ? `${key} (${lost.join(', ')}): ${loss}` : `${key}: ${loss}`;
    return { key, told, kept: [...after, ...lost].join(',') };
  });
}

/** Whether to drop `keys` is to drop `key` too. */
function goesWith(keys: string[], key: string): boolean {
  const whole = KEPT_SETTINGS[key]?.partOf;
  return whole !== undefined && (keys.includes(whole) || goesWith(keys, whole));
}

/** For a shell. */
function quoted(word: string): string {
  return /^[\w@+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

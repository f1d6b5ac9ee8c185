// A deploy does not remember the flags of the last one. This holds what it is about to make against what is deployed.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Stack } from 'aws-cdk-lib';
import type { CloudAssembly } from 'aws-cdk-lib/cx-api';
import { LogbookError, UsageError } from '../../lambda/errors.js';
import { printable } from '../../lambda/text.js';
import { resourceName } from '../names.js';
import type { Context } from './context.js';
import { deployedTemplate, logInLikeCdk } from './deployed-template.js';
import { KEPT_SETTINGS, type Template } from './kept-settings.js';

/** Throws unless what a deploy of `stack` would take away is what its context names in `drop`. */
export async function guardSettings(assembly: CloudAssembly, stack: Stack, context: Context): Promise<void> {
  // The CDK asks for no bundling in `destroy`, `list` and `bootstrap`. Nothing else tells them from a deploy.
  if (!stack.bundlingRequired) return;
  logInLikeCdk(assembly.directory);

  const artifact = assembly.getStackArtifact(stack.artifactId);
  const deployed = await deployedTemplate(artifact).catch((error: unknown): undefined => {
    if (!(error instanceof LogbookError)) throw error;
    console.error(
      `kube-logbook: warning: could not check that ${stack.stackName} keeps its settings: ${error.message}`,
    );
  });
  const refusal = refusalOf(deployed, artifact.template, context);
  if (!refusal) return;
  // Or `cdk deploy --app cdk.out` would deploy what was refused.
  rmSync(join(assembly.directory, 'manifest.json'));
  throw new UsageError(refusal);
}

/** Why `next` may not replace `deployed`, with the ways to go on. Undefined if it may. */
export function refusalOf(deployed: Template | undefined, next: Template, context: Context): string | undefined {
  const losses = deployed && lossesOf(deployed, next);
  const lines = stillSet(next, losses, context) ?? forgotten(losses ?? [], context);
  return lines?.map(printable).join('\n');
}

interface Loss {
  key: string;
  /** What would go, and what would happen then. */
  told: string;
  /** The value that keeps it. */
  kept: string;
}

/** `drop` only allows a loss. A list may stay if it gets shorter, which only a deployed stack can tell. */
function stillSet(next: Template, losses: Loss[] | undefined, { drop, origins }: Context): string[] | undefined {
  const keys = drop.filter((key) => {
    const setting = KEPT_SETTINGS[key];
    const mayBeShorter = setting?.covers && (!losses || losses.some((it) => it.key === key));
    return setting?.read(next).length && !mayBeShorter;
  });
  if (keys.length === 0) return undefined;
  const standing = origins.filter(({ key }) => keys.includes(key) || goesWith(keys, key));
  return [
    `drop names ${keys.join(', ')}, which this deploy still sets, so nothing would be taken away. Remove:`,
    ...standing.map(({ key, place }) => `  ${key} from ${place}`),
    'Of a list, remove only the members that should go. To keep a setting as it is, leave it out of drop.',
  ];
}

function forgotten(all: Loss[], { name, section, drop }: Context): string[] | undefined {
  const losses = all.filter(({ key }) => !drop.includes(key) && !goesWith(drop, key));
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
  ];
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

// `--from` and the default that `use` saved, as the flags that they stand for. Every command with `--archive` gets this.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import * as z from 'zod';
import { ATHENA_NAME_START } from '../lambda/catalog/projection.js';
import { LogbookError, messageOf, UsageError } from '../lambda/errors.js';
import { EVENTS_PREFIX } from '../lambda/log/keys.js';
import { clusterName } from '../lambda/log/location.js';
import { asFlag, asVariable, type Fields, parseSettings } from '../lambda/settings.js';
import { dataFolder } from '../lambda/stores/folder/paths.js';
import type { Target } from './find-deployment.js';
import { note } from './terminal.js';
import { describeDefault, loadDefault, type SavedDefault, switchTo } from './user-files.js';

/** What a command gets beside its flags. */
export interface FromOptions extends Fields {
  deployment?: Target;
}

const fromFlag = z.object({ from: clusterName.optional() });

/** Nothing can be taken out of a deployed log, so these write to one only when it is named. */
const WRITERS = ['collect', 'import'];

/** With any of these, `doctor` is asked about a `collect` on this machine. */
const LOCAL_CHECKS = ['kubeconfig', 'context', 'rules', 'namespace', 'mode', 'enrich', 'labels', 'every', 'eventTtl'];

export async function applyFrom(command: Command): Promise<FromOptions> {
  const options: Fields = command.opts();
  const { from } = parseSettings(fromFlag, options, asFlag);
  const localCheck = command.name() === 'doctor' ? LOCAL_CHECKS.find((key) => key in options) : undefined;
  if (from !== undefined) {
    if (localCheck)
      throw new UsageError(`doctor --from checks the stack's own settings. Remove ${asFlag(localCheck)}.`);
    return standFor(await find(from), command);
  }
  if (namesArchive(options) || localCheck) return options;

  if (WRITERS.includes(command.name())) {
    // It is only a remark, which a damaged file must not stop a collector for.
    const saved = await loadDefault().catch(() => undefined);
    if (saved) note(`This writes to ${dataFolder()}. To write to ${saved.name}, pass --from ${saved.name}.`);
    return options;
  }
  const saved = await loadDefault();
  if (saved) return standFor(await findSaved(saved), command);
  // Neither `doctor` nor `forward --test` needs any Event.
  if (command.name() !== 'doctor' && !options.test) remarkIfEmpty();
  return options;
}

/** A stack's workgroup names its archive too. */
function namesArchive({ archive, athena }: Fields): boolean {
  const isStacks = typeof athena === 'string' && athena.startsWith(ATHENA_NAME_START);
  return archive !== undefined || isStacks || Boolean(process.env[asVariable('archive')]);
}

async function find(name: string): Promise<Target> {
  return (await import('./find-deployment.js')).findDeployment(name);
}

async function findSaved(saved: SavedDefault): Promise<Target> {
  note(`Using ${describeDefault(saved)}.`);
  switchTo(saved);
  const other = 'Choose another default with "kube-logbook use", or pass --archive.';
  const target = await find(saved.name).catch((error: unknown) => {
    throw new LogbookError(`${messageOf(error)} ${other}`);
  });
  if (target.account === saved.account) return target;
  throw new LogbookError(
    `the default is ${saved.name} of account ${saved.account}, and these credentials are of ${target.account}. ` +
      `Log in to that account, or pass --from ${saved.name} for the one in this.`,
  );
}

/** A flag that was given wins. */
function standFor(target: Target, command: Command): FromOptions {
  const { archive, cluster } = target;
  const options: Fields = command.opts();
  if (cluster === undefined && options.cluster === undefined && WRITERS.includes(command.name())) {
    throw new UsageError(`${target.name} is an archive of many clusters. Say which one this is, with --cluster.`);
  }
  const others = cluster === target.name && options.cluster === undefined ? (target.writers ?? []) : [];
  // A stack is proven with all that writes to it.
  const provesAll = others.length > 0 && command.name() === 'doctor';
  if (others.length > 0 && !provesAll) {
    note(
      `This is about ${cluster} alone. Its archive also has ${others.join(', ')}: for all, pass --archive ${archive.url}.`,
    );
  }
  switchTo({ region: archive.region });
  return {
    table: archive.table,
    cluster: provesAll ? undefined : cluster,
    ...options,
    archive: archive.url,
    ...(options.athena === true && { athena: workgroupOf(target) }),
    deployment: target,
  };
}

/** `true` has the reader look for it, which it can in the archive's own account. */
function workgroupOf({ name, account, archive }: Target): string | true {
  if (archive.account === account) return archive.workgroup ?? true;
  throw new UsageError(
    `${name} is only a collector, and Athena is with its archive, in account ${archive.account} and ${archive.region}. ` +
      `With credentials for there, pass --from <the archive> --cluster ${name}. Here, leave out --athena.`,
  );
}

function remarkIfEmpty(): void {
  if (existsSync(join(dataFolder(), EVENTS_PREFIX))) return;
  note(
    `No archive was named, and the default one, ${dataFolder()}, is empty. For a cluster that is deployed on AWS, ` +
      'pass --from <cluster>, or save that with "kube-logbook use <cluster>".',
  );
}

import { CommanderError } from 'commander';
import { codeOf, messageOf, UsageError } from '../lambda/errors.js';
import { clearProgress, note } from './terminal.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

const cleanUps: (() => Promise<void>)[] = [];
let ending: Promise<unknown> | undefined;

/** Runs `cleanUp` however the command ends: by itself, by a closed pipe or by a signal. A second signal does not wait. */
export function beforeExit(cleanUp: () => Promise<void>): void {
  if (cleanUps.length === 0) {
    for (const signal of SIGNALS) process.once(signal, () => end(() => process.kill(process.pid, signal)));
  }
  cleanUps.push(cleanUp);
}

/** Runs a command to its exit status: 0 done, 1 failed, 2 wrong usage. */
export async function runAndExit(command: () => Promise<unknown>): Promise<void> {
  process.stdout.on('error', (error) => {
    // A reader such as `head` has had enough.
    if (codeOf(error) !== 'EPIPE')
      fail(new Error(`cannot write the output (${codeOf(error)}). Check where it is sent.`));
    end(() => process.exit());
  });
  await command().catch(fail);
  await end(async () => {
    for (const stream of [process.stdout, process.stderr]) await new Promise((flushed) => stream.write('', flushed));
    // A hung credential plugin or proxy would keep the process alive.
    process.exit();
  });
}

function fail(error: unknown): void {
  // The clean-up makes whatever was under way fail.
  if (ending) return;
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
    return;
  }
  note(`kube-logbook: ${messageOf(error)}`);
  process.exitCode = error instanceof UsageError ? 2 : 1;
}

async function end(exit: () => unknown): Promise<void> {
  clearProgress();
  ending ??= Promise.allSettled(cleanUps.map((cleanUp) => cleanUp()));
  await ending;
  await exit();
}

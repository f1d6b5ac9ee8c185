import { CommanderError } from 'commander';
import { codeOf, messageOf, UsageError } from '../lambda/errors.js';
import { clearProgress, note } from './terminal.js';

/** Runs a command to its exit status: 0 done, 1 failed, 2 wrong usage. */
export async function runAndExit(command: () => Promise<unknown>): Promise<never> {
  process.stdout.on('error', (error) => {
    // A reader such as `head` has had enough.
    if (codeOf(error) === 'EPIPE') process.exit();
    note(`kube-logbook: cannot write the output (${codeOf(error)}). Check where it is sent.`);
    process.exit(1);
  });
  try {
    await command();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : 2;
    } else {
      note(`kube-logbook: ${messageOf(error)}`);
      process.exitCode = error instanceof UsageError ? 2 : 1;
    }
  }
  clearProgress();
  // A hung credential plugin or proxy would keep the process alive.
  for (const stream of [process.stdout, process.stderr]) await new Promise((flushed) => stream.write('', flushed));
  process.exit();
}

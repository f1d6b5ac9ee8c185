import { scratchFile } from '../test/support/scratch.js';
import { interleave } from './measure.js';
import { openMonth } from './month.js';
import { atMost, printTable } from './results.js';

export async function benchRedacting(rounds: number, folder?: string): Promise<void> {
  const { bucket } = await openMonth(folder);
  const find = ['redact', '--text-file', scratchFile('leaked.txt', 'a-text-that-is-nowhere'), '--dry-run', '--json'];
  const results = await interleave(
    [
      { name: '`verify`', run: () => bucket.command(['verify', '--json'], (stdout) => JSON.parse(stdout)[0].ok) },
      { name: '`redact --dry-run`', run: () => bucket.command(find, (stdout) => JSON.parse(stdout).ok) },
    ],
    rounds,
  );
  await bucket.stop();
  printTable('Searching the month', results);
  const [verifying, finding] = Object.values(results);
  atMost(1.5, 'redact ÷ verify', finding.wall / verifying.wall);
}

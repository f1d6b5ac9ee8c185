import { handlerSettings } from '../lambda/collect/settings.js';
import { parseVariables } from '../lambda/settings.js';
import { program } from '../scripts/programs.js';
import { BIN } from '../test/support/cli.js';
import { interleave, timeProcess } from './measure.js';
import { atMost, printTable } from './results.js';

/** Loading the handler makes its clients, and sends nothing. */
const HANDLER_ENV = {
  KUBE_LOGBOOK_CLUSTER: 'bench',
  KUBE_LOGBOOK_ARCHIVE: 's3://bench',
  KUBE_LOGBOOK_TABLE: 'bench',
  AWS_REGION: 'us-west-2',
  AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
  AWS_ACCESS_KEY_ID: 'dummy',
  AWS_SECRET_ACCESS_KEY: 'dummy',
  AWS_EC2_METADATA_DISABLED: 'true',
};

export async function benchStarting(rounds: number): Promise<void> {
  // With a bad configuration, the handler would skip most of its start.
  parseVariables(handlerSettings, HANDLER_ENV);
  const node = program('node');
  const isUsage = (stdout: string): boolean => stdout.startsWith('Usage');
  const results = await interleave(
    [
      { name: 'node -e 0', run: () => timeProcess([node, '-e', '0']) },
      { name: 'Load the handler', run: () => timeProcess([node, 'dist/lambda/handler.js'], undefined, HANDLER_ENV) },
      { name: 'kube-logbook --help', run: () => timeProcess([node, BIN, '--help'], isUsage) },
    ],
    rounds,
  );
  printTable('Starting', results);
  const [bare, handler, help] = Object.values(results);
  atMost(5, 'loading the handler ÷ node -e 0', handler.wall / bare.wall);
  atMost(5, '--help ÷ node -e 0', help.wall / bare.wall);
}

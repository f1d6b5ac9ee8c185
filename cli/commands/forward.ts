import { UsageError } from '../../lambda/errors.js';
import { compileRoutes, readRoutesFile } from '../../lambda/forward/routes/compile.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { isBucket } from '../../lambda/stores/open.js';
import { forwardFlags } from '../flags.js';

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(forwardFlags, options, asFlag);
  const { since, until, backtest, test, archive, table } = flags;
  if (backtest && since === undefined) throw new UsageError('--backtest needs --since, such as --since 30d.');
  if (!backtest && until !== undefined) throw new UsageError('--until is only for --backtest.');
  if (since !== undefined && since > (until ?? Date.now())) {
    throw new UsageError(
      `--since is ${until === undefined ? 'in the future' : 'after --until'}. Give an earlier time.`,
    );
  }
  if (!backtest && !test && isBucket(archive) && table === undefined) {
    throw new UsageError("forwarding from S3 needs --table, the DynamoDB table that keeps each destination's cursor.");
  }

  const routes = compileRoutes(readRoutesFile(flags.routes));
  if (backtest) return (await import('../forward/backtest.js')).runBacktest(flags, routes);
  const { forwardLive, testDestinations } = await import('../forward/send.js');
  return test ? testDestinations(flags, routes) : forwardLive(flags, routes);
}

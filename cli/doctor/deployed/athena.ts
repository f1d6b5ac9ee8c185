import { DeniedError } from '../../../lambda/errors.js';
import { formatCount } from '../../../lambda/text.js';
import { formatTime, HOUR } from '../../../lambda/time.js';
import { countByCluster } from '../../../query/count.js';
import { QueryError } from '../../../query/engines/engine.js';
import { type Finding, fail, ok, warn } from '../checklist.js';

/** Counts the last hour in the bucket and in Athena, whose tables give no rows and no error where they are wrong. */
export async function checkAthena(archive: string, workgroup: string, cluster: string | undefined): Promise<Finding> {
  const now = Date.now();
  const scope = { archive, cluster, since: now - HOUR, until: now };
  const hour = `the hour to ${formatTime(now)}`;

  const before = await countByCluster(scope);
  if (before === undefined) return warn('not checked: nothing is archived yet.');
  const athena = (await countByCluster(scope, workgroup).catch(asDenial)) ?? new Map<string, number>();
  const differing = (most: Map<string, number>): string[] =>
    [...new Set([...most.keys(), ...athena.keys()])].filter((name) => {
      const count = athena.get(name) ?? 0;
      return count < (before.get(name) ?? 0) || count > (most.get(name) ?? 0);
    });
  // The log only grows, so a batch that landed meanwhile puts Athena's count between two of the archive's own.
  const after = differing(before).length > 0 ? ((await countByCluster(scope)) ?? before) : before;

  const wrong = differing(after).map(
    (name) =>
      `${formatCount(athena.get(name) ?? 0)} records of ${name}, and the archive has ${formatCount(before.get(name) ?? 0)}`,
  );
  if (wrong.length > 0) {
    return fail(
      `for ${hour}, Athena counts ${wrong.join('; ')}. A cluster must be in the tables' projection: wait for the next ` +
        'compaction, or deploy the archive with it in extraClusters. Else check that nobody has edited the tables.',
    );
  }
  const total = [...athena.values()].reduce((sum, count) => sum + count, 0);
  if (total === 0) return warn(`not checked: Athena answers, but ${hour} has no Event to count.`);
  return ok(`it counts ${formatCount(total)} in ${hour}, as the archive does`);
}

/** Athena reads Glue and S3 with the caller's rights, and reports a lack of them as a failed query. */
function asDenial(error: unknown): never {
  const denial = /Access ?Denied|Permission.denied|not authorized|Insufficient .*permission/i;
  throw error instanceof QueryError && denial.test(error.message) ? new DeniedError(error.message) : error;
}

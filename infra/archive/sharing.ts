// What the policies of an archive's bucket, table and key allow to other accounts.

import type { Table } from 'aws-cdk-lib/aws-dynamodb';
import { AccountPrincipal, type IPrincipal, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import * as z from 'zod';
import { UsageError } from '../../lambda/errors.js';
import { GAPS_PREFIX } from '../../lambda/log/keys.js';
import { clusterName } from '../../lambda/log/location.js';
import { asKey, parseSettings } from '../../lambda/settings.js';
import { formatCount } from '../../lambda/text.js';
import { type Access, bucketRights, keysOf, keyUse, tableRight } from '../grants.js';
import { addToKeyPolicy, policyText } from '../resource-policy.js';
import { accountId, type Writer } from './settings.js';
import { bucketPolicyOf, writtenOnce } from './storage.js';
import type { OwnArchive } from './types.js';

const writerSchema = z.object({
  account: accountId,
  clusters: z.array(clusterName, 'must name at least one cluster').min(1),
});

/** S3's limit. DynamoDB's is the same, and the table's policy is always the shorter. */
const MAX_POLICY_BYTES = 20 * 1024;

/** The longest that each value can turn out at the deploy. Any other is the ARN of a bucket with the longest name. */
const LONGEST: Record<string, number> = { 'AWS::Partition': 'aws-us-gov'.length, 'AWS::AccountId': 12 };
const LONGEST_BUCKET_ARN = 'arn:aws-us-gov:s3:::'.length + 63;

/** More than could ever fit, and few enough to measure at once. */
const MAX_CLUSTERS = 500;

function tooLarge(who: string, size: string): UsageError {
  return new UsageError(
    `${who} brings the bucket's policy to ${size} bytes, and S3 takes ${formatCount(MAX_POLICY_BYTES)}. ` +
      'Remove writers that are gone, or deploy a second archive for the rest.',
  );
}

/** Who writes each cluster of an archive. Two who wrote one log would each take the other for a replaced cluster. */
export class Members {
  readonly collected = new Set<string>();
  /** The account of each cluster. */
  readonly writers = new Map<string, string>();
  readonly #archive: OwnArchive;

  constructor(archive: OwnArchive) {
    this.#archive = archive;
  }

  addCollector(cluster: string): void {
    if (this.collected.has(cluster)) {
      throw new UsageError(
        `cluster ${cluster} already has a collector on this archive. Remove one, or rename its cluster.`,
      );
    }
    this.#refuseOthers(cluster, this.#archive.env.account);
    this.collected.add(cluster);
  }

  /** The account as a whole, since its collector's role does not exist yet, and its administrator could be any role. */
  addWriter(writer: Writer): void {
    const { bucket, name } = this.#archive;
    const { account, clusters } = parseSettings(writerSchema, { ...writer }, asKey);
    for (const cluster of clusters) this.#refuseOthers(cluster, account);
    const added = [...new Set(clusters)].filter((cluster) => !this.writers.has(cluster));
    if (added.length === 0) return;
    if (added.length > MAX_CLUSTERS) throw tooLarge(`the writer ${account}`, 'far too many');
    if (added.includes(name)) {
      throw new UsageError(
        `a writer's cluster is named ${name}, as the archive is, and --from could not tell them apart. Rename one.`,
      );
    }
    for (const cluster of added) this.writers.set(cluster, account);
    // The policy already says so of batches, to everyone. To overwrite a gap's record would be to delete it.
    bucketPolicyOf(bucket).add(writtenOnce(bucket, 'GapsAreWrittenOnce', GAPS_PREFIX));
    const access: Access = { cluster: added, use: 'read and collect' };
    share(this.#archive, new AccountPrincipal(account), access, `the writer ${account}`);
  }

  #refuseOthers(cluster: string, account: string): void {
    const own = this.#archive.env.account;
    const known = this.collected.has(cluster) ? own : this.writers.get(cluster);
    if (known === undefined || known === account) return;
    const name = (it: string): string => (it === own ? "the archive's own account" : it);
    throw new UsageError(
      `cluster ${cluster} would be written by both ${name(known)} and ${name(account)}. An archive has one log for ` +
        'each name: remove one of them, or give the two clusters an archive each.',
    );
  }
}

/** The archive's half of another account's rights. Gives the statement that it added to the table's policy. */
export function share(archive: OwnArchive, principal: IPrincipal, access: Access, who: string): PolicyStatement {
  const principals = [principal];
  const policy = bucketPolicyOf(archive.bucket);
  for (const right of bucketRights(archive, access)) policy.add(new PolicyStatement({ ...right, principals }));
  const text = policyText(archive, policy.statements.values(), (name) =>
    'x'.repeat(LONGEST[name] ?? LONGEST_BUCKET_ARN),
  );
  const bytes = Buffer.byteLength(`{"Version":"2012-10-17","Statement":${text}}`);
  if (bytes > MAX_POLICY_BYTES) throw tooLarge(who, formatCount(bytes));

  const { actions, conditions } = keyUse(archive, access);
  for (const key of keysOf(archive)) addToKeyPolicy(key, principal, actions, conditions);

  // The policy is a property of the table, so it cannot name the table's ARN. Here `*` is the table alone.
  const statement = new PolicyStatement({ ...tableRight(archive, access), principals, resources: ['*'] });
  (archive.table as Table).addToResourcePolicy(statement);
  return statement;
}

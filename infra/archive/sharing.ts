import type { Table } from 'aws-cdk-lib/aws-dynamodb';
import { AccountPrincipal, AnyPrincipal, Effect, type IPrincipal, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { UsageError } from '../../lambda/errors.js';
import { GAPS_PREFIX } from '../../lambda/log/keys.js';
import { formatCount } from '../../lambda/text.js';
import { type Access, bucketRights, keysOf, keyUse, type Right, tableRight } from '../grants.js';
import { addToKeyPolicy } from '../key.js';
import { policyText } from './policy-text.js';
import { bucketPolicyOf } from './storage.js';
import type { IEventArchive, Writer } from './types.js';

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

/** What the policies of an archive's bucket, table and key allow to other accounts. */
export class Sharing {
  readonly #archive: IEventArchive;
  readonly #table: Table;

  constructor(archive: IEventArchive, table: Table) {
    this.#archive = archive;
    this.#table = table;
  }

  /** The account as a whole, since its collector's role does not exist yet, and its administrator could be any role. */
  allowWriter({ account, clusters }: Writer): void {
    const { bucket } = this.#archive;
    if (clusters.length > MAX_CLUSTERS) throw tooLarge(`the writer ${account}`, 'far too many');
    bucketPolicyOf(bucket).add(
      // The policy already says so of batches, to everyone. To overwrite a gap's record would be to delete it.
      new PolicyStatement({
        sid: 'GapsAreWrittenOnce',
        effect: Effect.DENY,
        principals: [new AnyPrincipal()],
        actions: ['s3:PutObject'],
        resources: [bucket.arnForObjects(`${GAPS_PREFIX}*`)],
        conditions: { Null: { 's3:if-none-match': 'true' } },
      }),
    );
    const access: Access = { cluster: clusters, use: 'read and collect' };
    this.#share(new AccountPrincipal(account), access, `the writer ${account}`);
  }

  /** The archive's half of a reader's rights. Gives the statement that it added to the table's policy. */
  allowReader(principal: IPrincipal, cluster: string | undefined): PolicyStatement {
    return this.#share(principal, { cluster, use: 'read' }, 'one more reader');
  }

  #share(principal: IPrincipal, access: Access, who: string): PolicyStatement {
    const archive = this.#archive;
    const allow = ({ actions, resourceArns, conditions }: Right): PolicyStatement =>
      new PolicyStatement({ principals: [principal], actions, resources: resourceArns, conditions });
    const policy = bucketPolicyOf(archive.bucket);
    for (const right of bucketRights(archive, access)) policy.add(allow(right));
    this.#checkSize(policy.statements, who);

    const { actions, conditions } = keyUse(archive, access);
    for (const key of keysOf(archive)) addToKeyPolicy(key, principal, actions, conditions);

    // The policy is a property of the table, so it cannot name the table's ARN. Here `*` is the table alone.
    const statement = allow({ ...tableRight(archive, access), resourceArns: ['*'] });
    this.#table.addToResourcePolicy(statement);
    return statement;
  }

  #checkSize(statements: readonly PolicyStatement[], who: string): void {
    const text = policyText(this.#archive, statements, (name) => 'x'.repeat(LONGEST[name] ?? LONGEST_BUCKET_ARN));
    const bytes = Buffer.byteLength(`{"Version":"2012-10-17","Statement":${text}}`);
    if (bytes > MAX_POLICY_BYTES) throw tooLarge(who, formatCount(bytes));
  }
}

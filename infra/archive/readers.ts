import { Annotations, CfnOutput, Stack, Validations } from 'aws-cdk-lib';
import { AccountPrincipal, Grant, type IGrantable, type IPrincipal, PolicyStatement, Role } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { VIEWS } from '../../lambda/catalog/views.js';
import { archiveRights, grantAll, granteeKindOf, parameterRight, type Right } from '../grants.js';
import { addStatementsOutput } from '../resource-policy.js';
import { glueArns } from './catalog.js';
import { share } from './sharing.js';
import type { OwnArchive } from './types.js';
import type { GrantWorkgroup } from './workgroup.js';

const GLUE_ACTIONS = ['GetDatabase', 'GetDatabases', 'GetTable', 'GetTables', 'GetPartition', 'GetPartitions'];

/** An archive's grants, for a grantee in its own account or in another. */
export class Readers extends Construct {
  readonly #archive: OwnArchive;
  readonly #grantWorkgroup: GrantWorkgroup;
  #queryRole: Role | undefined;
  #outsiders = 0;

  constructor(archive: OwnArchive, grantWorkgroup: GrantWorkgroup) {
    super(archive, 'Readers');
    this.#archive = archive;
    this.#grantWorkgroup = grantWorkgroup;
  }

  /** With no `cluster`, every one. */
  grantRead(grantee: IGrantable, cluster?: string): Grant {
    const rights = [...archiveRights(this.#archive, { cluster, use: 'read' }), parameterRight(this, cluster)];
    return this.#grant(grantee, {
      inside: () => grantAll(grantee, rights),
      outside: () => this.#letIn(grantee, cluster, []),
    });
  }

  grantQuery(grantee: IGrantable): Grant {
    const assume = (): Right => ({ actions: ['sts:AssumeRole'], resources: [this.#roleFor(grantee).roleArn] });
    // For the saved queries `create-view-…`. Another account has no need to repair what all others read.
    const replaceViews: Right = { actions: ['glue:UpdateTable'], resources: glueArns(this.#archive, VIEWS) };
    return this.#grant(grantee, {
      inside: () => this.#grantQueryInside(grantee).combine(grantAll(grantee, [replaceViews])),
      outside: () => this.#letIn(grantee, undefined, [assume()]),
    });
  }

  #grant(grantee: IGrantable, ways: Record<'inside' | 'outside', () => Grant>): Grant {
    const kind = granteeKindOf(grantee, this.#archive.env.account);
    if (kind !== 'unsure') return ways[kind]();
    Annotations.of(this).addWarningV2(
      'kube-logbook:unknownAccount',
      `The stack ${Stack.of(this).node.path} has no account, so a grant to an imported role is made both for this ` +
        'account and for another. If the role is in another, the deploy fails to attach its policy: give the stack an env.',
    );
    return ways.inside().combine(ways.outside());
  }

  #grantQueryInside(grantee: IGrantable): Grant {
    return grantAll(grantee, [
      { actions: GLUE_ACTIONS.map((it) => `glue:${it}`), resources: glueArns(this.#archive, [{ name: '*' }]) },
      { actions: ['s3:GetBucketLocation', 's3:ListBucket'], resources: [this.#archive.bucket.bucketArn] },
      ...archiveRights(this.#archive, { use: 'read' }),
      parameterRight(this),
    ]).combine(this.#grantWorkgroup(grantee));
  }

  /** Makes the archive's half, and an output of the grantee's own. `more` is what else that must allow. */
  #letIn(grantee: IGrantable, cluster: string | undefined, more: Right[]): Grant {
    const statement = share(this.#archive, principalOf(grantee), { cluster, use: 'read' }, 'one more reader');
    const rights = [...archiveRights(this.#archive, { cluster, use: 'read' }), ...more];
    const needs = rights.map((right) => new PolicyStatement(right));
    const account = grantee.grantPrincipal.principalAccount;
    const description = `A reader in ${account ? `account ${account}` : 'another account'} needs these in its own policy`;
    this.#outsiders += 1;
    addStatementsOutput(this, `Reader${this.#outsiders}Statements`, description, needs);

    // The statement is in place: this only makes the grant report it.
    const resource = { env: this.#archive.env, addToResourcePolicy: () => ({ statementAdded: true }) };
    const { actions, resources: resourceArns } = statement;
    return Grant.addStatementToResourcePolicy({ grantee, actions, resourceArns, statement, resource });
  }

  /** Athena runs a workgroup's queries only for identities of its own account, so others get a role here. */
  #roleFor(grantee: IGrantable): Role {
    const principal = principalOf(grantee);
    if (this.#queryRole) {
      const trust = new PolicyStatement({ principals: [principal], actions: ['sts:AssumeRole'] });
      this.#queryRole.assumeRolePolicy?.addStatements(trust);
      return this.#queryRole;
    }
    const role = new Role(this, 'QueryRole', { assumedBy: principal });
    this.#grantQueryInside(role);
    Validations.of(role).acknowledge({
      id: 'AwsSolutions-IAM5',
      reason: "It reads a whole archive, and Athena's lists of workgroups and catalogs take no resource.",
    });
    new CfnOutput(this, 'QueryRoleArn', { value: role.roleArn, description: 'Other accounts assume this for Athena' });
    this.#queryRole = role;
    return role;
  }
}

/** A policy that names a role is refused until the role exists, and loses it for good if the role is made again. */
function principalOf({ grantPrincipal }: IGrantable): IPrincipal {
  const { principalAccount } = grantPrincipal;
  if (!('roleArn' in grantPrincipal) || principalAccount === undefined) return grantPrincipal;
  const onlyThisRole = { ArnEquals: { 'aws:PrincipalArn': grantPrincipal.roleArn } };
  return new AccountPrincipal(principalAccount).withConditions(onlyThisRole);
}

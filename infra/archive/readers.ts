import { Annotations, CfnOutput, Stack, Validations } from 'aws-cdk-lib';
import { Grant, type IGrantable, PolicyStatement, Role } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { VIEWS } from '../../lambda/catalog/views.js';
import { archiveRights, grantAll, parameterRight, type Right, statementOf } from '../grants.js';
import type { Catalog } from './catalog.js';
import { granteeKindOf, principalOf } from './grantee.js';
import { addStatementsOutput } from './resource-policy.js';
import type { Sharing } from './sharing.js';
import type { IEventArchive } from './types.js';
import type { Workgroup } from './workgroup.js';

export interface ReadersProps {
  sharing: Sharing;
  catalog: Catalog;
  workgroup: Workgroup;
}

const GLUE_ACTIONS = ['GetDatabase', 'GetDatabases', 'GetTable', 'GetTables', 'GetPartition', 'GetPartitions'];

/** An archive's grants, for a grantee in its own account or in another. */
export class Readers extends Construct {
  readonly #archive: IEventArchive;
  readonly #props: ReadersProps;
  #queryRole: Role | undefined;
  #outsiders = 0;

  constructor(archive: IEventArchive, id: string, props: ReadersProps) {
    super(archive, id);
    this.#archive = archive;
    this.#props = props;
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
    const assume = (): Right => ({ actions: ['sts:AssumeRole'], resourceArns: [this.#roleFor(grantee).roleArn] });
    // For the saved queries `create-view-…`. Another account has no need to repair what all others read.
    const views = this.#props.catalog.arnsOf(VIEWS.map(({ name }) => name));
    const replaceViews: Right = { actions: ['glue:UpdateTable'], resourceArns: views };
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
    const { catalog, workgroup } = this.#props;
    return grantAll(grantee, [
      { actions: GLUE_ACTIONS.map((it) => `glue:${it}`), resourceArns: catalog.arns },
      { actions: ['s3:GetBucketLocation', 's3:ListBucket'], resourceArns: [this.#archive.bucket.bucketArn] },
      ...archiveRights(this.#archive, { use: 'read' }),
      parameterRight(this),
    ]).combine(workgroup.grantQuery(grantee));
  }

  /** Makes the archive's half, and an output of the grantee's own. `more` is what else that must allow. */
  #letIn(grantee: IGrantable, cluster: string | undefined, more: Right[]): Grant {
    const statement = this.#props.sharing.allowReader(principalOf(grantee), cluster);
    const needs = [...archiveRights(this.#archive, { cluster, use: 'read' }), ...more].map(statementOf);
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

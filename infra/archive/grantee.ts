import { Token } from 'aws-cdk-lib';
import { AccountPrincipal, type IGrantable, type IPrincipal } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';

/**
 * `inside`: an identity of this account, whose own policy is all that it takes. `outside`: one of another account, or
 * a bare principal, which has no policy that we could write. `unsure`: its account is known, and the stack's is not.
 */
export type GranteeKind = 'inside' | 'outside' | 'unsure';

export function granteeKindOf({ grantPrincipal }: IGrantable, account: string): GranteeKind {
  // Roles, users, groups and policies are constructs, or stand for one, and all know their account.
  const theirs = grantPrincipal.principalAccount;
  const isBare =
    theirs === undefined ? !Construct.isConstruct(grantPrincipal) : grantPrincipal instanceof AccountPrincipal;
  if (isBare) return 'outside';
  if (theirs === undefined || theirs === account || Token.isUnresolved(theirs)) return 'inside';
  return Token.isUnresolved(account) ? 'unsure' : 'outside';
}

/** A policy that names a role is refused until the role exists, and loses it for good if the role is made again. */
export function principalOf({ grantPrincipal }: IGrantable): IPrincipal {
  const { principalAccount } = grantPrincipal;
  if (!('roleArn' in grantPrincipal) || principalAccount === undefined) return grantPrincipal;
  const onlyThisRole = { ArnEquals: { 'aws:PrincipalArn': grantPrincipal.roleArn } };
  return new AccountPrincipal(principalAccount).withConditions(onlyThisRole);
}

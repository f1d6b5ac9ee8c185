import { Stack, Token } from 'aws-cdk-lib';
import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { RegionInfo } from 'aws-cdk-lib/region-info';
import type { Construct } from 'constructs';
import { isFields } from '../../lambda/settings.js';

/** Statements as JSON, for before a deploy. `standIn` gives the text for a name that only the deploy will settle. */
export function policyText(
  scope: Construct,
  statements: readonly PolicyStatement[],
  standIn: (name: string) => string,
  indent?: number,
): string {
  const flatten = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(flatten);
    if (!isFields(value)) return value;
    const [name = '', argument] = Object.entries(value)[0] ?? [];
    if (name === 'Fn::Join') {
      const [separator, parts] = argument as [string, unknown[]];
      return parts.map(flatten).join(separator);
    }
    if (name === 'Ref' || name.startsWith('Fn::')) return standIn(String([argument].flat()[0]));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, flatten(item)]));
  };
  const resolved = Stack.of(scope).resolve(statements.map((statement) => statement.toStatementJson()));
  return JSON.stringify(flatten(resolved), null, indent);
}

/** A stack with no `env` goes where the CDK's command says that it is logged in. */
export function likelyValue(name: string, region: string): string {
  const likelyRegion = Token.isUnresolved(region) ? process.env.CDK_DEFAULT_REGION : region;
  const values: Record<string, string | undefined> = {
    'AWS::AccountId': process.env.CDK_DEFAULT_ACCOUNT,
    'AWS::Region': likelyRegion,
    'AWS::Partition': RegionInfo.get(likelyRegion ?? '').partition ?? 'aws',
  };
  return values[name] ?? `<${name}>`;
}

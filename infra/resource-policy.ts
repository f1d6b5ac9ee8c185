import { Annotations, CfnOutput, Lazy, Stack, Token } from 'aws-cdk-lib';
import { type IPrincipal, type IResourceWithPolicyV2, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { RegionInfo } from 'aws-cdk-lib/region-info';
import { Construct, type IConstruct } from 'constructs';
import { type Fields, isFields } from '../lambda/settings.js';

type Resource = IResourceWithPolicyV2 & IConstruct;

const ID = 'PolicyToAdd';

/** Our statements in the policy of a bucket or a key. Where the app may not write that policy, they are printed. */
export class ResourcePolicy extends Construct {
  /** All that were added, or printed, by their text. */
  readonly statements = new Map<string, PolicyStatement>();
  readonly #resource: Resource;
  readonly #what: string;
  readonly #forOwner: PolicyStatement[] = [];

  /** `what` completes "the policy of …". */
  static of(resource: Resource, what: string): ResourcePolicy {
    return (resource.node.tryFindChild(ID) as ResourcePolicy | undefined) ?? new ResourcePolicy(resource, what);
  }

  private constructor(resource: Resource, what: string) {
    super(resource, ID);
    this.#resource = resource;
    this.#what = what;
  }

  add(statement: PolicyStatement): void {
    const text = policyText(this, [statement], String);
    if (this.statements.has(text)) return;
    this.statements.set(text, statement);
    if (this.#resource.addToResourcePolicy(statement).statementAdded) return;
    if (this.#forOwner.length === 0) this.#printAtTheEnd();
    this.#forOwner.push(statement);
  }

  /** At synth as well as after the deploy, since a key's policy must be in place before it. */
  #printAtTheEnd(): void {
    const description = `Add these statements to the policy of ${this.#what}`;
    addStatementsOutput(this, 'Statements', description, this.#forOwner);
    this.node.addValidation({
      validate: () => {
        const text = policyText(this, this.#forOwner, (name) => likelyValue(name, this.#resource.env.region), 2);
        Annotations.of(this).addInfo(`${description}, which the stack leaves to its owner:\n${text}`);
        return [];
      },
    });
  }
}

/** No statement may name a resource of ours: that resource names the key, and CloudFormation refuses a cycle. */
export function addToKeyPolicy(key: Resource, principal: IPrincipal, actions: string[], conditions?: Fields): void {
  const statement = new PolicyStatement({ principals: [principal], actions, resources: ['*'], conditions });
  ResourcePolicy.of(key, 'the KMS key, before the deploy').add(statement);
}

/** An output of `statements`, as they are at the end of the synth. */
export function addStatementsOutput(
  scope: Construct,
  id: string,
  description: string,
  statements: readonly PolicyStatement[],
): void {
  const produce = (): string => Stack.of(scope).toJsonString(statements.map((it) => it.toStatementJson()));
  new CfnOutput(scope, id, { value: Lazy.uncachedString({ produce }), description });
}

/** Statements as JSON, for before a deploy. `standIn` gives the text for a name that only the deploy will settle. */
export function policyText(
  scope: Construct,
  statements: Iterable<PolicyStatement>,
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
  const resolved = Stack.of(scope).resolve([...statements].map((statement) => statement.toStatementJson()));
  return JSON.stringify(flatten(resolved), null, indent);
}

/** A stack with no `env` goes where the CDK's command says that it is logged in. */
function likelyValue(name: string, region: string): string {
  const likelyRegion = Token.isUnresolved(region) ? process.env.CDK_DEFAULT_REGION : region;
  const values: Record<string, string | undefined> = {
    'AWS::AccountId': process.env.CDK_DEFAULT_ACCOUNT,
    'AWS::Region': likelyRegion,
    'AWS::Partition': RegionInfo.get(likelyRegion ?? '').partition ?? 'aws',
  };
  return values[name] ?? `<${name}>`;
}

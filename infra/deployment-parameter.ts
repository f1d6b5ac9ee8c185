import { CfnOutput, Lazy, Stack } from 'aws-cdk-lib';
import { ParameterTier, StringParameter } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import { DEPLOYMENT_FORMAT, type DeployedJob, type Deployment, parameterName } from '../lambda/catalog/deployment.js';
import { slugOf } from './names.js';

type Part = Partial<Pick<Deployment, 'archive' | 'writers' | 'collector'>> & { job?: DeployedJob };

/** The SSM parameter that `--from` reads. An archive and a collector of one name share it. */
export class DeploymentParameter extends Construct {
  readonly #parts: (() => Part)[] = [];
  readonly #absorbed: DeploymentParameter[] = [];

  /** It hangs on the stack, so that it keeps its logical id when the stack gains or loses an archive or a collector. */
  static of(scope: Construct, name: string): DeploymentParameter {
    const stack = Stack.of(scope);
    const id = `Logbook-${slugOf(name)}`;
    return (stack.node.tryFindChild(id) as DeploymentParameter | undefined) ?? new DeploymentParameter(stack, id, name);
  }

  private constructor(stack: Stack, id: string, name: string) {
    super(stack, id);
    const { account, region } = stack;
    const produce = (): string => {
      const parts = [...this.#absorbed, this].flatMap((parameter) => parameter.#parts).map((part) => part());
      const jobs = parts.flatMap(({ job }) => job ?? []);
      const facts = Object.assign({}, ...parts, { job: undefined });
      return stack.toJsonString({ format: DEPLOYMENT_FORMAT, name, account, region, ...facts, jobs });
    };
    new StringParameter(this, 'Parameter', {
      parameterName: parameterName(name),
      description: `Where kube-logbook keeps ${name}. The command's --from reads it`,
      stringValue: Lazy.uncachedString({ produce }),
      // It is free up to 4 KB, which only an archive with many long names of writers passes.
      tier: ParameterTier.INTELLIGENT_TIERING,
    });
    const value = `AWS_REGION=${region} kube-logbook doctor --from ${name}`;
    new CfnOutput(this, 'Doctor', { value, description: 'Proves the deployment, a few minutes after the deploy' });
  }

  /** `part` is asked at synth, when every alarm and writer has joined. */
  describe(part: () => Part): void {
    this.#parts.push(part);
  }

  /** Takes over the one of the same name in another stack, since only one stack can own a parameter. */
  absorb(other: DeploymentParameter): void {
    if (other === this) return;
    this.#absorbed.push(other);
    for (const { node } of other.node.children) other.node.tryRemoveChild(node.id);
  }
}

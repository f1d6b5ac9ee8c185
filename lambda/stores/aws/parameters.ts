import { GetParameterCommand, type Parameter, paginateGetParametersByPath, SSMClient } from '@aws-sdk/client-ssm';
import { type Deployment, PARAMETER_PATH, parameterName, parseDeployment } from '../../catalog/deployment.js';
import { messageOf } from '../../errors.js';
import { askAws, CLIENT_CONFIG, ignoring } from './call.js';

export interface FoundDeployment extends Deployment {
  /** When its parameter last changed. */
  deployedAt: number;
}

/** The stacks that have written their parameter in one account and region. */
export class Deployments {
  readonly #client: SSMClient;

  constructor(region?: string) {
    this.#client = new SSMClient({ ...CLIENT_CONFIG, region });
  }

  async region(): Promise<string> {
    return String(await this.#client.config.region());
  }

  get(name: string): Promise<FoundDeployment | undefined> {
    const Name = parameterName(name);
    return askAws('ssm:GetParameter', Name, async () => {
      const reply = await this.#client.send(new GetParameterCommand({ Name })).catch(ignoring('ParameterNotFound'));
      return reply && parse(reply.Parameter ?? {});
    });
  }

  /** One parameter that cannot be read does not hide the others: `problems` says why. */
  async list(): Promise<{ found: FoundDeployment[]; problems: string[] }> {
    const parameters: Parameter[] = [];
    await askAws('ssm:GetParametersByPath', PARAMETER_PATH, async () => {
      for await (const page of paginateGetParametersByPath({ client: this.#client }, { Path: PARAMETER_PATH })) {
        parameters.push(...(page.Parameters ?? []));
      }
    });
    const found: FoundDeployment[] = [];
    const problems: string[] = [];
    for (const parameter of parameters) {
      try {
        found.push(parse(parameter));
      } catch (error) {
        problems.push(messageOf(error));
      }
    }
    return { found: found.sort((a, b) => (a.name < b.name ? -1 : 1)), problems };
  }
}

function parse({ Name = '', Value = '', LastModifiedDate }: Parameter): FoundDeployment {
  return { ...parseDeployment(Value, Name), deployedAt: LastModifiedDate?.getTime() ?? 0 };
}

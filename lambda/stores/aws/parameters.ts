import { GetParameterCommand, type Parameter, paginateGetParametersByPath, SSMClient } from '@aws-sdk/client-ssm';
import { type Deployment, PARAMETER_PATH, parameterName, parseDeployment } from '../../catalog/deployment.js';
import { messageOf } from '../../errors.js';
import { CLIENT_CONFIG, callAws, ignoring } from './call.js';

export interface FoundDeployment extends Deployment {
  /** When its parameter last changed. */
  deployedAt: number;
}

/** The stacks that have written their parameter in one account and region. */
export class Deployments {
  readonly #client: SSMClient;
  readonly #signal = new AbortController().signal;

  constructor(region?: string) {
    this.#client = new SSMClient({ ...CLIENT_CONFIG, region });
  }

  async region(): Promise<string> {
    return String(await this.#client.config.region());
  }

  get(name: string): Promise<FoundDeployment | undefined> {
    const Name = parameterName(name);
    return callAws({ action: 'ssm:GetParameter', resource: Name }, this.#signal, async () => {
      const reply = await this.#client.send(new GetParameterCommand({ Name })).catch(ignoring('ParameterNotFound'));
      return reply && parse(reply.Parameter ?? {});
    });
  }

  /** One parameter that cannot be read does not hide the others: `problems` says why. */
  async list(): Promise<{ found: FoundDeployment[]; problems: string[] }> {
    const parameters: Parameter[] = [];
    await callAws({ action: 'ssm:GetParametersByPath', resource: PARAMETER_PATH }, this.#signal, async () => {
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

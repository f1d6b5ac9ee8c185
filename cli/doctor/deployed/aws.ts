import type { DeployedJob } from '../../../lambda/catalog/deployment.js';
import { askAws, CLIENT_CONFIG, nameOf } from '../../../lambda/stores/aws/call.js';
import type { FoundDeployment } from '../../../lambda/stores/aws/parameters.js';
import { MINUTE, SECOND } from '../../../lambda/time.js';

/** What a stack made is in the stack's region, which need not be its archive's. */
export function clientConfig({ region }: FoundDeployment): typeof CLIENT_CONFIG & { region: string } {
  return { ...CLIENT_CONFIG, region };
}

/** Undefined where the resource does not exist. */
export function lookUp<T>(action: string, resource: string, request: () => Promise<T>): Promise<T | undefined> {
  return askAws(action, resource, () =>
    request().catch((error: unknown) => {
      if (/^(Resource)?NotFound(Exception)?$/.test(nameOf(error))) return undefined;
      throw error;
    }),
  );
}

/** CloudFormation does not notice what was deleted behind its back. */
export const REDEPLOY =
  'A deploy of the same template does not bring it back. Destroy the stack and deploy it again, with its output BucketName, if it has one, as bucketName.';

/** How long a log line or a metric can take to be readable. */
const DELIVERY = 3 * MINUTE;

/** Within so many milliseconds, a job that works has shown so many runs. */
export function timeFor(runs: number, { intervalSeconds, timeoutSeconds }: DeployedJob): number {
  return (runs * intervalSeconds + timeoutSeconds) * SECOND + DELIVERY;
}

/** Whether it is too soon after the deploy to miss a job's first run. */
export function isJustDeployed({ deployedAt }: FoundDeployment, job: DeployedJob): boolean {
  return Date.now() - deployedAt < timeFor(1, job);
}

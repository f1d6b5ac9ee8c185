// What a stack writes to SSM about itself, and what `--from` and `doctor` read back.

import * as z from 'zod';
import { bucketLocation, clusterName, tableName } from '../log/location.js';
import { parseStored, parseStoredJson } from '../stored.js';

export const PARAMETER_PATH = '/kube-logbook';

export const DEPLOYMENT_FORMAT = 1;

/** The group that rbac.yaml binds. With `access: 'group'`, the collector's role is in it. */
export const RBAC_GROUP = 'kube-logbook';

/** Some of these end up in commands that we print for people to paste. */
const identifier = z.string().regex(/^[\w+=,.@:/#-]{1,2048}$/);
const account = z.string().regex(/^\d{12}$/);
export const regionName = z.string('must be a region such as eu-west-1').regex(/^[a-z]{2,4}(-[a-z]+)+-\d{1,2}$/);

const jobSchema = z.object({
  /** `collect`, `compact` or `forward`. */
  name: identifier,
  function: identifier,
  schedule: identifier,
  logGroup: identifier,
  alarms: z.array(identifier),
  intervalSeconds: z.int().min(1),
  timeoutSeconds: z.int().min(1),
});

const deploymentSchema = z.object({
  format: z.literal(DEPLOYMENT_FORMAT),
  name: clusterName,
  account,
  region: regionName,
  archive: z.object({
    url: z.string().refine((url) => bucketLocation.safeParse(url).success),
    table: tableName,
    account,
    region: regionName,
    /** These two are absent where the stack was only told of its archive's bucket and table. */
    name: clusterName.optional(),
    workgroup: identifier.optional(),
  }),
  /** The clusters that `allowWriter` let in. Their own parameters are in their own accounts. */
  writers: z.array(clusterName).optional(),
  collector: z
    .object({
      cluster: clusterName,
      eksName: identifier.optional(),
      namespace: identifier.optional(),
      role: identifier,
      access: z.enum(['group', 'view-policy', 'none']),
    })
    .optional(),
  jobs: z.array(jobSchema),
});

export type Deployment = z.output<typeof deploymentSchema>;
export type DeployedJob = z.output<typeof jobSchema>;

export function parameterName(name: string): string {
  return `${PARAMETER_PATH}/${name}`;
}

export function parseDeployment(text: string, parameter: string): Deployment {
  const stored = {
    what: `the SSM parameter ${parameter}`,
    fix: 'Only its stack should write it: put back an earlier version from its history. Until then, pass --archive.',
  };
  return parseStored(deploymentSchema, parseStoredJson(text, stored), stored, DEPLOYMENT_FORMAT);
}

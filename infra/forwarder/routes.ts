// The routes of a stack: checked for what only a deploy needs, shipped in a layer, and turned into rights.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ArnFormat, FileSystem, Stack, Token } from 'aws-cdk-lib';
import { Code, LayerVersion } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { UsageError } from '../../lambda/errors.js';
import { readRoutesFile } from '../../lambda/forward/routes/compile.js';
import {
  type DestinationType,
  isCredential,
  type PlacedValue,
  plainCredentials,
  type ResourceName,
  VALUE_RULES,
  valuesOf,
} from '../../lambda/forward/routes/destinations.js';
import { checkRoutes, type RoutesDocument } from '../../lambda/forward/routes/document.js';
import { type Right, secretsRight } from '../grants.js';

const FILE = 'routes.json';

/** Lambda unpacks layers there. */
export const ROUTES_PATH = `/opt/${FILE}`;

const USE_SECRET = 'Store it in Secrets Manager, and write { secret: NAME }.';

type Variables = Record<string, string>;

export function deployableRoutes(routes: string | RoutesDocument, variables: Variables): RoutesDocument {
  const source = typeof routes === 'string' ? routes : 'routes';
  if (typeof routes !== 'string' && Token.isUnresolved(JSON.stringify(routes))) {
    throw new UsageError(
      'routes holds a value of another construct, which is not known until the deploy. Write { env: NAME } in its ' +
        'place, and give the value in environment. A secret goes by its name.',
    );
  }
  const document = typeof routes === 'string' ? readRoutesFile(routes) : checkRoutes(routes, source);
  const [plain] = plainCredentials(document.destinations);
  if (plain) {
    throw new UsageError(
      `${source}: destinations.${plain.destination}.${plain.place} is a credential in plain text, which all who can ` +
        `see the stack could read. ${USE_SECRET}`,
    );
  }
  const [exposed] = Object.entries(variables).find(([, text]) => /:\/\/[^/{]*@/.test(text)) ?? [];
  if (exposed) {
    throw new UsageError(
      `the variable ${exposed} holds a credential in its URL, which the template would show. Write {{resolve:secretsmanager:NAME}} for it.`,
    );
  }
  for (const [destination, settings] of Object.entries(document.destinations)) {
    for (const placed of valuesOf(settings)) {
      const fault = faultOfVariable(settings.type, placed, variables);
      if (fault) throw new UsageError(`${source}: destinations.${destination}.${placed.place} ${fault}`);
    }
  }
  return document;
}

/** What is wrong with a value that is to come from a variable, if anything. */
function faultOfVariable(type: DestinationType, placed: PlacedValue, variables: Variables): string | undefined {
  const { field, value } = placed;
  if (typeof value === 'string' || !('env' in value)) return undefined;
  const text = variables[value.env];
  if (text === undefined) {
    return (
      `is to come from the variable ${value.env}, which the function lacks. Write { secret: NAME }, or if it is no ` +
      'credential, set it in routesEnvironment (the prop environment).'
    );
  }
  if (Token.isUnresolved(text)) return undefined;
  const { isValid, rule } = VALUE_RULES[field];
  if (!isValid(text)) return `${rule}. Correct ${value.env}.`;
  if (!isCredential(type, placed, text)) return undefined;
  return `is a credential, and the template would show the variable ${value.env}. ${USE_SECRET}`;
}

/** A function's variables hold 4 KB in all. */
export function routesLayer(scope: Construct, document: RoutesDocument): LayerVersion {
  const folder = FileSystem.mkdtemp('kube-logbook-routes-');
  writeFileSync(join(folder, FILE), JSON.stringify(document));
  return new LayerVersion(scope, 'Routes', { code: Code.fromAsset(folder), description: "kube-logbook's routes" });
}

/** On the secrets, topics and log groups that the routes name, and on no others. */
export function destinationRights(scope: Construct, { destinations }: RoutesDocument, variables: Variables): Right[] {
  const stack = Stack.of(scope);
  const nameOf = (name: ResourceName): string => (typeof name === 'string' ? name : (variables[name.env] as string));
  const logGroupArn = (name: string, region: string | undefined): string => {
    const arnFormat = ArnFormat.COLON_RESOURCE_NAME;
    return stack.formatArn({ service: 'logs', resource: 'log-group', resourceName: `${name}:*`, region, arnFormat });
  };

  const all = Object.values(destinations);
  const secrets = all
    .flatMap(valuesOf)
    .flatMap(({ value }) => (typeof value === 'object' && 'secret' in value ? value.secret : []));
  const topics = all.flatMap((it) => (it.type === 'sns' ? nameOf(it.topicArn) : []));
  const logGroups = all.flatMap((it) =>
    it.type === 'cloudwatch-logs' ? logGroupArn(nameOf(it.logGroup), it.region) : [],
  );
  return [
    secretsRight(stack, secrets),
    { actions: ['sns:Publish'], resources: topics },
    { actions: ['logs:CreateLogStream', 'logs:PutLogEvents'], resources: logGroups },
  ]
    .filter(({ resources }) => resources.length > 0)
    .map(({ actions, resources }) => ({ actions, resources: [...new Set(resources)] }));
}

// The files of a team's own CDK project, as `init` writes them.

import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import cdkJson from '../cdk.json' with { type: 'json' };
import manifest from '../package.json' with { type: 'json' };

/** Null stands for the default. */
const UNSET = [
  ...['account', 'region', 'eksName', 'namespace', 'routes', 'enrich', 'labels', 'retentionDays', 'alarmTopicArn'],
  ...['eventTtl', 'access', 'roleArn', 'vpcId', 'subnetIds', 'securityGroupIds'],
  ...['endpoint', 'certificateAuthority', 'kubeconfigSecret', 'kmsKeyArn', 'permissionsBoundary', 'tags'],
  ...['archiveBucket', 'archiveTable', 'bucketName', 'keepBucketPolicy', 'writers', 'redactors'],
  ...['compact', 'firstDay', 'extraClusters', 'scanLimitGb'],
  ...['routesEnvironment', 'routesMemoryMb', 'routesVpcId', 'routesSubnetIds', 'routesSecurityGroupIds'],
];

const DEFAULTS = { interval: '1m', mode: 'list', startFrom: 'oldest', memoryMb: 1024, timeout: '2m', dashboard: false };

const MANIFESTS = ['rbac.yaml', 'rbac-enrich.yaml', 'rbac-namespace.yaml', 'rbac-namespace-enrich.yaml'];

const RULES = `# What is left out of the archive, and what is redacted beside the default redaction.
# node_modules/kube-logbook/docs/rules.md has the syntax.
exclude:
  # - { namespace: ci-*, type: Normal }
redact:
  # - { pattern: 'customer=\\d+', with: 'customer=[redacted]' }
`;

const asJson = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

function shipped(path: string): string {
  const root = dirname(createRequire(import.meta.url).resolve('kube-logbook/package.json'));
  return readFileSync(join(root, path), 'utf8');
}

/** By name. */
export function projectFiles(clusters: string[], alarmEmail: string | undefined): Record<string, string> {
  const unset = Object.fromEntries(UNSET.map((key) => [key, null]));
  const settings = { alarmEmail: alarmEmail ?? null, rules: 'rules.yaml', ...DEFAULTS, ...unset };
  const context = {
    ...cdkJson.context,
    clusters: Object.fromEntries(clusters.map((it) => [it, settings])),
    archives: {},
  };
  const { 'aws-cdk': cli, 'aws-cdk-lib': library, constructs } = manifest.devDependencies;
  return {
    'cdk.json': asJson({ app: 'node app.cjs', context }),
    'app.cjs':
      "// Makes a stack for each entry under clusters and archives in cdk.json.\nrequire('kube-logbook/cdk').runApp();\n",
    'rules.yaml': RULES,
    'routes.yaml': `# To deploy these, name your destinations, and set "routes": "routes.yaml" in cdk.json.\n${shipped('examples/routes.yaml')}`,
    ...Object.fromEntries(MANIFESTS.map((name) => [name, shipped(name)])),
    'package.json': asJson({ private: true, dependencies: { 'aws-cdk': cli, 'aws-cdk-lib': library, constructs } }),
    '.gitignore': 'node_modules/\ncdk.out/\n',
  };
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { createStack } from '../../infra/app/stack.js';
import { scratchFolder } from './scratch.js';

export const newApp = (context = {}) =>
  new App({
    outdir: scratchFolder(),
    context: { ...JSON.parse(readFileSync('cdk.json', 'utf8')).context, ...context },
  });

const ARNS = {
  'AWS::DynamoDB::Table': (name, { region, account }) => `arn:aws:dynamodb:${region}:${account}:table/${name}`,
  'AWS::IAM::Role': (name, { account }) => `arn:aws:iam::${account}:role/${name}`,
  'AWS::KMS::Key': (name, { region, account }) => `arn:aws:kms:${region}:${account}:key/${name}`,
};

/**
 * A stack's template, with its references filled in as a deploy would. `names` gives physical names by type. With
 * `place`, an account and a region, tables, roles and keys have whole ARNs.
 */
export function deployed(stack, names = {}, place = undefined) {
  const assembly = App.of(stack).synth();
  const { template, messages, environment } = assembly.getStackArtifact(stack.artifactId);
  const { account = '123456789012', region = 'us-west-2' } = place ?? {};
  const pseudo = { 'AWS::Partition': 'aws', 'AWS::Region': region, 'AWS::AccountId': account };
  const nameOf = (id) => {
    const { Type, Properties = {} } = template.Resources[id];
    if (Type === 'AWS::SNS::Topic') return `arn:aws:sns:${region}:${account}:${id}`;
    const given = Properties.DatabaseInput?.Name ?? Properties.Name ?? Properties.AlarmName;
    return given ?? (id.includes('Results') ? id : (names[Type] ?? id));
  };
  const arnOf = (id) => {
    const { Type } = template.Resources[id];
    if (place && ARNS[Type]) return ARNS[Type](nameOf(id), place);
    return `${Type === 'AWS::S3::Bucket' ? 'arn:aws:s3:::' : 'arn:'}${nameOf(id)}`;
  };
  const resolve = (value) => {
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map(resolve);
    if (value.Ref) return pseudo[value.Ref] ?? (template.Resources[value.Ref] ? nameOf(value.Ref) : value.Ref);
    if (value['Fn::GetAtt']) return arnOf(value['Fn::GetAtt'][0]);
    if (value['Fn::Join']) return resolve(value['Fn::Join'][1]).join(value['Fn::Join'][0]);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolve(item)]));
  };
  const all = (type, id = '') =>
    Object.entries(template.Resources)
      .filter(([key, { Type }]) => Type === `AWS::${type}` && key.includes(id))
      .map(([, { Properties }]) => resolve(Properties));
  return {
    template,
    environment,
    resolve,
    all,
    /** With no `id`, the collector's if it has one. */
    one: (type, id?) => all(type, id ?? 'Collector')[0] ?? all(type, id)[0],
    outputs: Object.values(resolve(template.Outputs ?? {})).map(({ Value }) => Value),
    output: (id) => resolve(Object.entries(template.Outputs).find(([key]) => key.includes(id))?.[1].Value),
    said: (level) => messages.filter((it) => it.level === level).map(({ entry }) => entry.data),
    statements: (id) => all('IAM::Policy', id).flatMap(({ PolicyDocument }) => PolicyDocument.Statement),
    assetOf: ({ Code }) => join(assembly.directory, `asset.${Code.S3Key.replace('.zip', '')}`),
  };
}

export const synth = (context, names?, place?) =>
  deployed(createStack(newApp({ cluster: context?.archive ? undefined : 'prod', ...context })), names, place);

/** The context that these flags give. */
export const contextOf = (flags) =>
  Object.fromEntries([...flags.matchAll(/-c (\w+)=(\S+)/g)].map(([, ...pair]) => pair));

/** What the CDK's validation and cdk-nag find in an app. */
export function findingsOf(app) {
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  const report = JSON.parse(readFileSync(`${app.synth().directory}/validation-report.json`, 'utf8'));
  return report.pluginReports.flatMap(({ violations }) => violations).map((it) => `${it.ruleName} ${it.description}`);
}

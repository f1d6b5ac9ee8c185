import { Token } from 'aws-cdk-lib';
import * as z from 'zod';
import {
  accessSettings,
  checkAccess,
  checkInterval,
  collectorSettings,
  enrichedLabels,
  type HandlerSettings,
} from '../../lambda/collect/settings.js';
import { UsageError } from '../../lambda/errors.js';
import { readRulesFile } from '../../lambda/rules/file.js';
import { checkRules } from '../../lambda/rules/parse.js';
import { asKey, asVariable, duration, type Fields, trueOrFalse } from '../../lambda/settings.js';
import { unicodeEscape } from '../../lambda/text.js';
import { DAY, MINUTE, SECOND } from '../../lambda/time.js';
import { alarmSchema, memoryMb, networkSchema, parseProps, refuseTwins, standardsSchema, text } from '../settings.js';
import type { EventCollectorProps } from './props.js';

export const collectorSchema = collectorSettings.extend({
  ...accessSettings.shape,
  interval: duration
    .refine((ms) => ms % MINUTE === 0 && ms <= DAY, 'must be whole minutes up to a day, such as 1m or 5m')
    .default(MINUTE),
  rules: z.union([z.string().min(1), z.looseObject({})], 'must be the path of a rules file, or the rules').optional(),
  dashboard: trueOrFalse.default(false),
  access: z.enum(['group', 'view-policy', 'none'], 'must be group, view-policy or none').optional(),
  roleArn: text(/^arn:[\w-]+:iam::\d{12}:role\/[\w+=,.@/-]+$/, 'must be the ARN of an IAM role').optional(),
  ...networkSchema.shape,
  memoryMb,
  timeout: duration
    .refine(
      (ms) => ms % SECOND === 0 && ms >= 10 * SECOND && ms <= 15 * MINUTE,
      'must be whole seconds from 10s to 15m',
    )
    .default(2 * MINUTE),
});

const propsSchema = collectorSchema.extend({ ...standardsSchema.shape, ...alarmSchema.shape });

type Parsed = z.output<typeof propsSchema>;
export type CollectorSettings = Omit<EventCollectorProps, keyof Parsed> & Parsed;

export function parseCollectorSettings(props: EventCollectorProps): CollectorSettings {
  refuseTwins({ ...props });
  const settings = parseProps(propsSchema, { ...props, ...networkIds(props) });
  const { interval, access, kubeconfigSecret, vpcId, subnetIds, securityGroupIds } = settings;
  checkInterval(interval, settings, asKey);
  checkAccess(settings, asKey);
  if ((vpcId || subnetIds || securityGroupIds) && !(vpcId && subnetIds)) {
    const missing = [!vpcId && 'vpcId', !subnetIds && 'subnetIds'].filter(Boolean).join(' and ');
    throw new UsageError(`a function in a VPC needs both vpcId and subnetIds. Add ${missing}.`);
  }
  if (kubeconfigSecret !== undefined && access !== undefined && access !== 'none') {
    throw new UsageError(`access is ${access}, which is for EKS, but kubeconfigSecret is set. Remove one of them.`);
  }
  const enrich = enrichedLabels(settings, asKey) !== undefined;
  return { ...settings, enrich, access: access ?? (kubeconfigSecret === undefined ? 'group' : 'none') };
}

function networkIds({ vpc, vpcSubnets, securityGroups, ...given }: EventCollectorProps): Fields {
  if (vpcSubnets && !vpc) throw new UsageError('vpcSubnets selects from a VPC. Add vpc, or use subnetIds.');
  const subnets = given.subnetIds ? undefined : vpc?.selectSubnets(vpcSubnets);
  if (subnets?.hasPublic) {
    throw new UsageError('a function gets no public address, so it needs private subnets. Select those in vpcSubnets.');
  }
  return {
    vpcId: given.vpcId ?? vpc?.vpcId,
    subnetIds: given.subnetIds ?? subnets?.subnetIds,
    securityGroupIds: given.securityGroupIds ?? securityGroups?.map(({ securityGroupId }) => securityGroupId),
  };
}

/** Lambda's limit on all variables together. */
const MAX_BYTES = 4096;

/** The function's variables, which the handler reads back into the same settings. */
export function environmentOf(
  settings: CollectorSettings,
  archive: { url: string; table: string },
): Record<string, string> {
  const { cluster, mode, startFrom, eventTtl, endpoint, certificateAuthority, kubeconfigSecret, rules } = settings;
  const values: Record<keyof HandlerSettings, string | undefined> = {
    cluster,
    archive: archive.url,
    table: archive.table,
    mode,
    startFrom,
    eventTtl: eventTtl === undefined ? undefined : `${eventTtl / SECOND}s`,
    enrich: settings.enrich ? 'true' : undefined,
    labels: settings.labels?.join(','),
    endpoint,
    certificateAuthority,
    kubeconfigSecret,
    eksName: settings.eksName,
    namespace: settings.namespace,
    rules: rules === undefined ? undefined : rulesJson(rules),
  };
  const entries = Object.entries(values).flatMap(([key, value]) => (value === undefined ? [] : [{ key, value }]));

  const bytes = entries.reduce((sum, { key, value }) => sum + asVariable(key).length + 4 + sizeOf(key, value), 0);
  if (bytes > MAX_BYTES) {
    throw new UsageError(
      `rules and certificateAuthority bring the function's variables to ${bytes} bytes, and Lambda takes ` +
        `${MAX_BYTES}. Shorten the rules, with globs and lists of values.`,
    );
  }
  return Object.fromEntries(entries.map(({ key, value }) => [asVariable(key), value]));
}

/** A value that is known only at the deploy is taken at its usual worst. */
function sizeOf(key: string, value: string): number {
  if (!Token.isUnresolved(value)) return Buffer.byteLength(JSON.stringify(value));
  return key === 'certificateAuthority' ? 1600 : 160;
}

function rulesJson(rules: string | object): string | undefined {
  const checked =
    typeof rules === 'string' ? checkRules(readRulesFile(rules), `rules (${rules})`) : checkRules(rules, 'rules');
  // CloudFormation would take `{{resolve:…}}` in a pattern for a reference, and mangles what is not ASCII.
  const json = JSON.stringify(checked).replace(/[^ -~]|(?<=\{)\{/g, unicodeEscape);
  return json === '{}' ? undefined : json;
}

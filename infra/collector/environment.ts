import { Token } from 'aws-cdk-lib';
import type { HandlerSettings } from '../../lambda/collect/settings.js';
import { UsageError } from '../../lambda/errors.js';
import { readRulesFile } from '../../lambda/rules/file.js';
import { checkRules } from '../../lambda/rules/parse.js';
import { asVariable } from '../../lambda/settings.js';
import { unicodeEscape } from '../../lambda/text.js';
import { SECOND } from '../../lambda/time.js';
import type { CollectorSettings } from '../settings.js';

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

function rulesJson(rules: string | object): string {
  const checked =
    typeof rules === 'string' ? checkRules(readRulesFile(rules), `rules (${rules})`) : checkRules(rules, 'rules');
  // CloudFormation would take `{{resolve:…}}` in a pattern for a reference, and mangles what is not ASCII.
  return JSON.stringify(checked).replace(/[^ -~]|(?<=\{)\{/g, unicodeEscape);
}

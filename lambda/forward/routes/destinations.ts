// The destinations of a routes file: what each type takes, and its settings.

import * as z from 'zod';
import { chosen, fields, mapOf } from '../../rules/schema.js';
import { type DestinationType, VALUE_RULES, type ValueField } from './destination-settings.js';

export interface Traits {
  /**
   * `digest`: people read each message, so many alerts become one. `storm`: each alert pages, so many become one alert.
   * `set`: it forgets what it is not told again. `each`: a program gets them one by one.
   */
  alerts?: 'digest' | 'storm' | 'set' | 'each';
  /** `perRoute`: a record that two routes match goes once for each. `maxBytes` is about one message's size. */
  records?: { perRoute: boolean; maxBytes: number };
}

const KB = 1000;

export const TRAITS: Record<DestinationType, Traits> = {
  slack: { alerts: 'digest' },
  sns: { alerts: 'digest' },
  pagerduty: { alerts: 'storm' },
  alertmanager: { alerts: 'set' },
  otlp: { records: { perRoute: false, maxBytes: 1000 * KB } },
  'cloudwatch-logs': { records: { perRoute: false, maxBytes: 1000 * KB } },
  webhook: { alerts: 'each', records: { perRoute: true, maxBytes: 64 * KB } },
  stdout: { alerts: 'each', records: { perRoute: true, maxBytes: 64 * KB } },
};

const named = (pattern: RegExp, rule: string): z.ZodString => z.string(rule).regex(pattern, rule);

const fromEnv = fields({ env: named(/^[A-Za-z_]\w*$/, 'must be the name of a variable.') }, '{ env: NAME }');

const fromSecret = fields(
  {
    secret: named(
      /^(arn:[\w-]+:secretsmanager:[\w-]+:\d{12}:secret:)?[\w/+=.@-]{1,512}$/,
      'must be the name or the ARN of a secret in Secrets Manager, and not its value.',
    ),
    key: z.string('must name a field of the secret.').optional(),
  },
  '{ secret: NAME }',
);

function value(field: ValueField, { mayBeSecret = true } = {}): z.ZodType {
  const { isValid, rule } = VALUE_RULES[field];
  const forms = mayBeSecret ? 'text, { env: NAME } or { secret: NAME }' : 'text or { env: NAME }';
  const text = z
    .string({ error: ({ input }) => `${input === undefined ? 'is missing: it ' : ''}must be ${forms}.` })
    .refine((it) => !/^\$\{?\w+\}?$|\$\{\w+\}/.test(it), {
      error: 'is not expanded as in a shell. Write { env: NAME }, with the whole value in the variable.',
      abort: true,
    })
    .refine(isValid, `${rule}.`);
  return chosen((input) => {
    const has = (key: string): boolean => typeof input === 'object' && input !== null && key in input;
    if (has('env')) return fromEnv;
    return has('secret') && mayBeSecret ? fromSecret : text;
  });
}

const OWN_HEADERS = /^(host|connection|content-(type|length|encoding)|transfer-encoding|webhook-.*)$/i;

const headerName = named(/^[\w-]+$/, "is no header's name. Write a map, as in { X-Scope-OrgID: platform }.").refine(
  (name) => !OWN_HEADERS.test(name),
  'is set by kube-logbook. Remove it.',
);

const http = { url: value('url'), headers: mapOf(headerName, value('headers'), '{ X-Scope-OrgID: a }').optional() };

const oneOf = (...names: [string, string]): z.ZodType => z.enum(names, `must be ${names.join(' or ')}.`).optional();

export const SETTINGS: Record<DestinationType, z.ZodRawShape> = {
  slack: { url: value('url') },
  sns: { topicArn: value('topicArn', { mayBeSecret: false }), format: oneOf('text', 'amazon-q') },
  pagerduty: { routingKey: value('routingKey'), url: value('url').optional() },
  alertmanager: http,
  otlp: { ...http, compression: oneOf('gzip', 'none') },
  'cloudwatch-logs': {
    logGroup: value('logGroup', { mayBeSecret: false }),
    region: named(/^[a-z]{2,4}(-[a-z]+)+-\d$/, 'must be a region, such as eu-west-1.').optional(),
  },
  webhook: { ...http, signingSecret: value('signingSecret').optional() },
  stdout: {},
};

// The destinations of a routes file: what each type takes, and its settings.

import * as z from 'zod';
import { redactByDefault } from '../../rules/apply.js';
import { chosen, fields, mapOf } from '../../rules/schema.js';

/** Text, or where to get it. `key` picks a field of a secret that holds JSON. */
export type Value = string | { env: string } | { secret: string; key?: string };

/** The stack grants a right on it, so it must be known before the function runs. */
export type ResourceName = string | { env: string };

interface ValueRule {
  isValid(text: string): boolean;
  rule: string;
}

const matching = (pattern: RegExp, rule: string): ValueRule => ({ isValid: (text) => pattern.test(text), rule });

/** The same checks serve a value that is written out, and one that is fetched later. */
export const VALUE_RULES = {
  url: {
    isValid: (text) => /^https?:\/\/[!-~]+$/i.test(text) && URL.canParse(text),
    rule: 'must be a URL that starts with https:// or http://, with no space in it',
  },
  headers: matching(/^[\t -~]+$/, 'must be one line of ASCII text'),
  routingKey: matching(/^[A-Za-z0-9]{32}$/, 'must be the 32 characters of an Events API v2 integration key'),
  signingSecret: matching(
    /^(whsec_)?(?=.{16})([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/,
    'must be whsec_ and a key in base64, as from: echo "whsec_$(openssl rand -base64 32)"',
  ),
  topicArn: matching(/^arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+(\.fifo)?$/, 'must be the ARN of an SNS topic'),
  logGroup: matching(/^[\w./#-]{1,512}$/, "must be a log group's name, such as /kubernetes/events"),
} satisfies Record<string, ValueRule>;

type ValueField = keyof typeof VALUE_RULES;

export interface PlacedValue {
  field: ValueField;
  /** Within the destination, as in `url` or `headers.Authorization`. */
  place: string;
  value: Value;
}

export function valuesOf(settings: DestinationSettings): PlacedValue[] {
  return Object.entries(settings).flatMap(([name, value]): PlacedValue[] => {
    if (!(name in VALUE_RULES) || value === undefined) return [];
    const field = name as ValueField;
    if (field !== 'headers') return [{ field, place: field, value: value as Value }];
    return Object.entries(value as Record<string, Value>).map(([header, it]) => ({
      field,
      place: `headers.${header}`,
      value: it,
    }));
  });
}

/** Loki's own API, and OTLP's other signals. They may answer a request for logs with a success, and store nothing. */
const NOT_OTLP_LOGS = /\/(loki\/api\/v1\/push|api\/prom\/push|v1\/(traces|metrics))\/*$/;

/** What is wrong with a valid `url` for this type, if anything. A value that is yet to be fetched passes. */
export function faultOfUrl(settings: DestinationSettings): string | undefined {
  if (settings.type !== 'otlp' || typeof settings.url !== 'string') return undefined;
  if (!NOT_OTLP_LOGS.test(new URL(settings.url).pathname)) return undefined;
  return 'has a path that takes no OTLP logs. End it in /otlp/v1/logs for Loki, and in /v1/logs for a collector.';
}

export interface Traits {
  /**
   * `digest`: people read each message, so many alerts become one. `storm`: each alert pages, so many become one alert.
   * `set`: it forgets what it is not told again. `each`: a program gets them one by one.
   */
  alerts?: 'digest' | 'storm' | 'set' | 'each';
  /**
   * `perRoute`: a record that two routes match goes once for each. `maxBytes` is about one message's size. `areCounted`:
   * each has its occurrences.
   */
  records?: { perRoute: boolean; maxBytes: number; areCounted?: true };
}

const KB = 1000;

export const TRAITS: Record<DestinationType, Traits> = {
  slack: { alerts: 'digest' },
  teams: { alerts: 'digest' },
  sns: { alerts: 'digest' },
  pagerduty: { alerts: 'storm' },
  alertmanager: { alerts: 'set' },
  otlp: { records: { perRoute: false, maxBytes: 1000 * KB, areCounted: true } },
  'cloudwatch-logs': { records: { perRoute: false, maxBytes: 1000 * KB, areCounted: true } },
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

function value<T = Value>(field: ValueField, { mayBeSecret = true } = {}): z.ZodType<T> {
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

const oneOf = <Name extends string>(...names: Name[]): z.ZodOptional<z.ZodType<Name>> =>
  z.enum(names, `must be ${names.join(' or ')}.`).optional();

export const SETTINGS = {
  slack: { url: value('url') },
  teams: { url: value('url') },
  sns: { topicArn: value<ResourceName>('topicArn', { mayBeSecret: false }), format: oneOf('text', 'amazon-q') },
  pagerduty: { routingKey: value('routingKey'), url: value('url').optional() },
  alertmanager: http,
  otlp: { ...http, compression: oneOf('gzip', 'none') },
  'cloudwatch-logs': {
    logGroup: value<ResourceName>('logGroup', { mayBeSecret: false }),
    region: named(/^[a-z]{2,4}(-[a-z]+)+-\d$/, 'must be a region, such as eu-west-1.').optional(),
  },
  webhook: { ...http, signingSecret: value('signingSecret').optional() },
  stdout: {},
};

export type DestinationType = keyof typeof SETTINGS;

type Fields<Type extends DestinationType> = Type extends 'stdout'
  ? unknown
  : z.output<z.ZodObject<(typeof SETTINGS)[Type]>>;

export type DestinationSettings = { [Type in DestinationType]: { type: Type } & Fields<Type> }[DestinationType];

export const SECRET_HEADER = /auth|key|token|secret|passw|cookie|credential|signature|x-honeycomb-team/i;

/** Hosts at which the path of a URL is the whole credential. */
export const SECRET_PATHS =
  /(^|\.)(hooks\.slack(-gov)?\.com|discord(app)?\.com|webhook\.office\.com|chat\.googleapis\.com)$/;

export function isCredential(type: DestinationType, { field, place }: PlacedValue, text: string): boolean {
  if (field === 'headers') return SECRET_HEADER.test(place) || redactByDefault(text) !== text;
  if (field !== 'url') return field === 'routingKey' || field === 'signingSecret';
  if (type === 'slack' || type === 'teams') return true;
  const { username, password, hostname, searchParams } = new URL(text);
  const hasKey = [...searchParams.keys()].some((name) => SECRET_HEADER.test(name));
  return username !== '' || password !== '' || hasKey || SECRET_PATHS.test(hostname) || redactByDefault(text) !== text;
}

/** Where a credential is written out, and would be deployed for anyone to read who can see the stack. */
export function plainCredentials(
  destinations: Record<string, DestinationSettings>,
): { destination: string; place: string }[] {
  return Object.entries(destinations).flatMap(([destination, settings]) =>
    valuesOf(settings)
      .filter((it) => typeof it.value === 'string' && isCredential(settings.type, it, it.value))
      .map(({ place }) => ({ destination, place })),
  );
}

// How a routes file describes a destination, and what each of its values must look like.

/** Text, or where to get it. `key` picks a field of a secret that holds JSON. */
export type Value = string | { env: string } | { secret: string; key?: string };

/** The stack grants a right on it, so it must be known before the function runs. */
export type ResourceName = string | { env: string };

interface HttpSettings {
  url: Value;
  headers?: Record<string, Value>;
}

export type DestinationSettings =
  | { type: 'slack'; url: Value }
  | { type: 'sns'; topicArn: ResourceName; format?: 'text' | 'amazon-q' }
  | { type: 'pagerduty'; routingKey: Value; url?: Value }
  | ({ type: 'alertmanager' } & HttpSettings)
  | ({ type: 'otlp'; compression?: 'gzip' | 'none' } & HttpSettings)
  | { type: 'cloudwatch-logs'; logGroup: ResourceName; region?: string }
  | ({ type: 'webhook'; signingSecret?: Value } & HttpSettings)
  | { type: 'stdout' };

export type DestinationType = DestinationSettings['type'];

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

export type ValueField = keyof typeof VALUE_RULES;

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
    if (field !== 'headers') return [{ field, place: field, value }];
    return Object.entries<Value>(value).map(([header, it]) => ({ field, place: `headers.${header}`, value: it }));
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

// A routes file as it is written, and its checking.

import * as z from 'zod';
import { LogbookError } from '../../errors.js';
import { nodeOf } from '../../model/node.js';
import { labelsOf, type RecordColumns } from '../../model/record.js';
import { STATUSES } from '../../model/status.js';
import { workloadOf } from '../../model/workload.js';
import {
  chosen,
  entryOf,
  fields,
  globs,
  list,
  mapOf,
  oneOrMore,
  optional,
  placeOf,
  RULE_GLOBS,
} from '../../rules/schema.js';
import { checkDocument } from '../../rules/yaml.js';
import { didYouMean, duration, isFields } from '../../settings.js';
import { SEVERITIES } from '../destination.js';
import { DESTINATION_NAME } from '../state/progress.js';
import {
  type DestinationSettings,
  type DestinationType,
  faultOfUrl,
  SETTINGS,
  TRAITS,
  VALUE_RULES,
} from './destinations.js';
import { fieldsIn, PLACEHOLDER, pickable } from './picking.js';

export const LABEL_PREFIX = 'labels.';

const GROUP_FIELDS = ['cluster', 'namespace', 'workload', 'reason', 'node', 'kind', 'name', 'type', 'component'];

export type Reader = (record: RecordColumns) => string | undefined;

/** Each route in turn asks the same of one record. */
function keepingLast<T>(read: (record: RecordColumns) => T): (record: RecordColumns) => T {
  let last: { record: RecordColumns; value: T } | undefined;
  return (record) => {
    if (last?.record !== record) last = { record, value: read(record) };
    return last.value;
  };
}

const [readWorkload, readLabels] = [keepingLast(workloadOf), keepingLast(labelsOf)];

/** `field` is a text column of a record, `workload`, `node`, or `labels.` and a key. */
export function readerOf(field: string): Reader {
  if (field === 'workload') return readWorkload;
  if (field === 'node') return nodeOf;
  if (!field.startsWith(LABEL_PREFIX)) return (record) => record[field as 'reason'];
  const key = field.slice(LABEL_PREFIX.length);
  return (record) => readLabels(record).get(key);
}

/** A rule's entry, with more fields. */
export type RouteEntry = z.output<typeof entry>;
export type RouteDocument = z.output<typeof route>;
/** Routes as they are written. */
export type RoutesDocument = z.output<typeof routesSchema>;

const NAME_RULE = 'must be a name of up to 63 letters, digits, hyphens and underscores.';
const name = z.string(NAME_RULE).regex(DESTINATION_NAME, NAME_RULE);

const LABEL_KEY = /^[A-Za-z0-9][\w./-]{0,316}$/;
const isLabelField = (field: string): boolean =>
  field.startsWith(LABEL_PREFIX) && LABEL_KEY.test(field.slice(LABEL_PREFIX.length));
const labelKey = z.string().regex(LABEL_KEY, "is no label's key. Write a map, as in { team: checkout }.");
const nameGlobs = globs('component');
const labelGlobs = chosen<string | string[]>((it) => (it === undefined ? z.never('needs a value.') : nameGlobs));

const EXIT_RULE = 'must be a reason such as OOMKilled or Error, in that case. It is not the exit code.';

const entry = entryOf({
  ...RULE_GLOBS,
  cluster: nameGlobs.optional(),
  workload: nameGlobs.optional(),
  node: nameGlobs.optional(),
  exit_reason: nameGlobs.refine((it) => ![it].flat().some((glob) => /^[a-z0-9]/.test(glob)), EXIT_RULE).optional(),
  labels: mapOf(labelKey, labelGlobs, '{ team: checkout }')
    .refine((it) => Object.keys(it).length > 0, 'is empty. Name a label, or remove it.')
    .optional(),
});

const SPAN_RULE = 'must be a duration from 1s to 24d, such as 10m.';
const span = z.string(SPAN_RULE).refine((it) => duration.safeParse(it).success, SPAN_RULE);

const COUNT_RULE = 'must be a whole number from 1 to 10000.';

const RUNBOOK_RULE = `${VALUE_RULES.url.rule}.`;
const ONLY_RULE = 'must list statuses of the summary, such as [new, recent, worse].';

const groupField = z.string('must name a field.').superRefine((field, context) => {
  if (isLabelField(field) || GROUP_FIELDS.includes(field)) return;
  context.addIssue(`is no field to group by. ${didYouMean(field, [...GROUP_FIELDS, 'labels.<key>'])}`);
});

const alert = fields(
  {
    /** How many occurrences fire it. @default 1 */
    atLeast: z.coerce.number(COUNT_RULE).int(COUNT_RULE).min(1, COUNT_RULE).max(10_000, COUNT_RULE).optional(),
    /** @default '10m' */
    within: span.optional(),
    /** How often a group that goes on is told of again. @default '4h' */
    repeat: span.optional(),
    /** It is sent only once one object's trouble has lasted this long. @default - at once */
    for: span.optional(),
    /** How long a group must be quiet. @default - 15m, or longer for what its sender retries less often */
    resolveAfter: span.optional(),
    /** Each cluster's groups are its own, whether `cluster` is named or not. @default ['namespace', 'workload', 'reason'] */
    groupBy: oneOrMore(groupField, 'must be a list of fields, such as [namespace, reason].').optional(),
    /** For PagerDuty and Alertmanager. @default 'warning' */
    severity: z.enum(SEVERITIES, `must be one of: ${SEVERITIES.join(', ')}.`).optional(),
    /** A link in each message. */
    runbook: z.string(RUNBOOK_RULE).max(2000, RUNBOOK_RULE).refine(VALUE_RULES.url.isValid, RUNBOOK_RULE).optional(),
    /** Send a group only if the summary would give it one of these statuses, or `unknown`. @default - any */
    only: oneOrMore(z.enum(STATUSES, ONLY_RULE), ONLY_RULE).optional(),
  },
  '{ atLeast: 5 }, or {} for the defaults',
);

const TO_RULE = "must be a destination's name. In one that picks, put quotes around it, as in 'chat-{labels.team}'.";

const pickingName = z.string(TO_RULE).superRefine((text, context) => {
  const isKnown = (field: string): boolean => ['namespace', 'cluster'].includes(field) || isLabelField(field);
  const unknown = fieldsIn(text).find((field) => !isKnown(field));
  if (unknown !== undefined) context.addIssue('can pick only by {namespace}, {cluster} and {labels.<key>}.');
  else if (!DESTINATION_NAME.test(text.replace(PLACEHOLDER, 'x'))) context.addIssue(NAME_RULE);
});

const route = fields(
  {
    name,
    /** @default - everything */
    include: list(entry).min(1, 'is empty, so nothing would be sent. Remove it to send everything.').optional(),
    /** Wins over `include`. */
    exclude: optional(list(entry)),
    /** @default - the records themselves are sent */
    alert: alert.optional(),
    /** A name may hold `{namespace}`, `{cluster}` or `{labels.<key>}`, and then picks among the destinations. */
    to: oneOrMore(pickingName, 'must list the destinations, such as [oncall].'),
    /** For a record that picks none. */
    otherwise: oneOrMore(name, 'must list the destinations, such as [oncall].').optional(),
  },
  '{ name: warnings, to: [loki] }',
);

const TYPES = Object.keys(SETTINGS);

const destination = chosen<DestinationSettings>((input) => {
  const type = isFields(input) ? String(input.type) : '';
  if (TYPES.includes(type)) return fields({ type: z.string(), ...SETTINGS[type as DestinationType] }, '');
  const hint = didYouMean(type, TYPES).replace(/^Use/, type === 'loki' ? 'Loki takes otlp. Use' : 'Use');
  return z.object({ type: z.never(`is missing or unknown. ${hint}`) }, 'must be a map, such as { type: stdout }.');
});

const MAX_DESTINATIONS = 500;
const MAX_ROUTES = 1000;

const routesSchema = fields(
  {
    destinations: mapOf(name, destination, '{ out: { type: stdout } }').refine(
      (it) => Object.keys(it).length <= MAX_DESTINATIONS,
      `has over ${MAX_DESTINATIONS} entries, which is the limit.`,
    ),
    routes: list(route)
      .min(1, 'is empty. Add one, such as { name: all, to: [out] }.')
      .max(MAX_ROUTES, `has over ${MAX_ROUTES} entries, which is the limit.`),
  },
  '"destinations: …" and "routes: …"',
);

/** Checks routes given as YAML or JSON text, or as an object. `source` names them in an error, which repeats no value. */
export function checkRoutes(input: string | RoutesDocument, source: string): RoutesDocument {
  const refuse = (path: PropertyKey[], message: string): never => {
    throw new LogbookError(`${placeOf(source, path)} ${message}`);
  };
  const document = checkDocument(routesSchema, input, source);
  for (const [destination, settings] of Object.entries(document.destinations)) {
    const fault = faultOfUrl(settings);
    if (fault) refuse(['destinations', destination, 'url'], fault);
  }
  for (const [index, it] of document.routes.entries()) {
    if (document.routes.findIndex((other) => other.name === it.name) < index) {
      refuse(['routes', index, 'name'], 'is that of an earlier route. Give each its own.');
    }
    for (const field of ['to', 'otherwise'] as const) {
      for (const [position, to] of (it[field] ?? []).entries()) {
        const fault = faultOfTarget(document, it, to);
        if (fault) refuse(['routes', index, field, position], fault);
      }
    }
    const picks = it.to.some((to) => fieldsIn(to).length > 0);
    if (picks && !it.otherwise)
      refuse(['routes', index], 'picks its destination, so it needs "otherwise: [name]" for what picks none.');
    if (!picks && it.otherwise)
      refuse(
        ['routes', index, 'otherwise'],
        "is only for a route that picks, as with to: ['chat-{labels.team}']. Remove it.",
      );
  }
  return document;
}

function faultOfTarget({ destinations }: RoutesDocument, { alert }: RouteDocument, to: string): string | undefined {
  const names = Object.keys(destinations);
  const meant = pickable(to, names);
  if (meant.length === 0) {
    if (fieldsIn(to).length > 0)
      return `can pick no destination. Add one with such a name, as ${to.replace(PLACEHOLDER, 'shop')}.`;
    return `is not among the destinations. ${names.length > 0 ? didYouMean(to, names) : 'Add it.'}`;
  }
  const typeOf = (it: string): DestinationType => (destinations[it] as DestinationSettings).type;
  if (meant.some((it) => TRAITS[typeOf(it)][alert ? 'alerts' : 'records'])) return undefined;
  const [first = ''] = meant;
  if (alert) return `is ${first}, and ${typeOf(first)} takes only records. Give it a route with no alert.`;
  return `is ${first}, and ${typeOf(first)} takes only alerts. Add "alert: {}" to the route.`;
}

/** The keys of the labels that a route goes by. */
export function labelsIn({ include = [], exclude = [], alert, to }: RouteDocument): string[] {
  const named = [...(alert?.groupBy ?? []), ...to.flatMap(fieldsIn)].filter(isLabelField);
  const matched = [...include, ...exclude].flatMap(({ labels = {} }) => Object.keys(labels));
  return [...matched, ...named.map((field) => field.slice(LABEL_PREFIX.length))];
}

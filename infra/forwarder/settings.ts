import * as z from 'zod';
import { UsageError } from '../../lambda/errors.js';
import type { RoutesDocument } from '../../lambda/forward/routes/document.js';
import { type Fields, isFields, type Naming } from '../../lambda/settings.js';
import type { EventArchive } from '../archive/event-archive.js';
import { memoryMb, networkSchema, parseProps } from '../settings.js';

export interface EventForwarderProps {
  /** Whose clusters' Events are forwarded. An archive has one forwarder. */
  readonly archive: EventArchive;
  /** The path of a routes file, or the routes. */
  readonly routes: string | RoutesDocument;
  /**
   * The function's variables: those that the routes name with `{ env: NAME }`, and any such as `HTTPS_PROXY`. The
   * template shows them, so they are not for credentials.
   * @default - none
   */
  readonly environment?: Record<string, string>;
  /** @default 1024 */
  readonly memoryMb?: number;
  /**
   * For a destination that only a VPC reaches. It needs `subnetIds` and `securityGroupIds`.
   * @default - outside any VPC, wherever the collectors are
   */
  readonly vpcId?: string;
  readonly subnetIds?: string[];
  readonly securityGroupIds?: string[];
}

const VARIABLES_RULE = "must be variables, as in HTTPS_PROXY=http://proxy:3128,TOPIC=… and none of kube-logbook's own";

/** A comma that no name follows belongs to the value, as in NO_PROXY. */
const pairsOf = (text: string): unknown =>
  Object.fromEntries(text.split(/,(?=\w+=)/).map((pair) => /^(\w+)=(.*)$/s.exec(pair)?.slice(1) ?? ['', '']));

const forwarderSchema = z.object({
  routes: z.custom<string | RoutesDocument>(
    (it) => (typeof it === 'string' && it !== '') || isFields(it),
    'must be the path of a routes file, or the routes',
  ),
  environment: z
    .preprocess(
      (it) => (typeof it === 'string' ? pairsOf(it) : it),
      z.record(z.string().regex(/^(?!KUBE_LOGBOOK_)[A-Za-z]\w+$/), z.string(VARIABLES_RULE), VARIABLES_RULE),
    )
    .default({}),
  memoryMb,
  ...networkSchema.shape,
});

type ForwarderSettings = z.output<typeof forwarderSchema>;

const FORWARDER_PROPS = Object.keys(forwarderSchema.shape);

/** `memoryMb` is the collector's context key, and `routesMemoryMb` this function's. */
const asContextKey: Naming = (prop) => (prop === 'routes' ? prop : `routes${prop[0]?.toUpperCase()}${prop.slice(1)}`);

export const FORWARDER_KEYS = FORWARDER_PROPS.map(asContextKey);

/** Undefined for a context that has none of the forwarder's keys. */
export function forwarderFromContext(context: Fields): ForwarderSettings | undefined {
  if (FORWARDER_KEYS.every((key) => context[key] === undefined)) return undefined;
  const props = Object.fromEntries(FORWARDER_PROPS.map((prop) => [prop, context[asContextKey(prop)]]));
  return parseForwarderSettings(props, asContextKey);
}

export function parseForwarderSettings(props: object, name: Naming): ForwarderSettings {
  const network = networkSchema.keyof().options;
  const settings = parseProps(forwarderSchema, props, name);
  const missing = network.filter((key) => settings[key] === undefined);
  if (missing.length > 0 && missing.length < network.length) {
    throw new UsageError(
      `in a VPC, the routes need ${network.map(name).join(', ')}. Add ${missing.map(name).join(' and ')}.`,
    );
  }
  return settings;
}

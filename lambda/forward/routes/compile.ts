// Routes, ready to run.

import type { RecordColumns } from '../../model/record.js';
import { readFileOf } from '../../rules/file.js';
import { compileFilter } from '../../rules/globs.js';
import { duration } from '../../settings.js';
import { hashOf, type Severity } from '../destination.js';
import { type DestinationSettings, TRAITS, type Traits } from './destinations.js';
import {
  checkRoutes,
  LABEL_PREFIX,
  type Reader,
  type RouteDocument,
  type RouteEntry,
  type RoutesDocument,
  readerOf,
} from './document.js';

export interface Route {
  name: string;
  matches(record: RecordColumns): boolean;
}

/** Times are in milliseconds. */
export interface AlertRoute extends Route {
  atLeast: number;
  within: number;
  repeat: number;
  resolveAfter: number;
  severity: Severity;
  groupBy: [field: string, read: Reader][];
  /** It changes if other records would match, or would make other groups. */
  hash: string;
}

/** A destination, with the routes that lead to it. */
export interface Target {
  name: string;
  settings: DestinationSettings;
  traits: Traits;
  alertRoutes: AlertRoute[];
  recordRoutes: Route[];
  /** It changes if a batch would be cut into other messages. */
  recordRoutesHash: string;
}

export interface Routes {
  targets: Target[];
  alertRoutes: AlertRoute[];
}

export function readRoutesFile(path: string): RoutesDocument {
  return checkRoutes(readFileOf('routes', path), path);
}

export function compileRoutes({ destinations, routes }: RoutesDocument): Routes {
  const alertRoutes = new Map(routes.flatMap((it) => (it.alert ? [[it, alertRouteOf(it, it.alert)] as const] : [])));
  const targets = Object.entries(destinations).map(([name, settings]): Target => {
    const own = routes.filter(({ to }) => to.includes(name));
    const plain = own.filter(({ alert }) => !alert);
    const traits = TRAITS[settings.type];
    return {
      name,
      settings,
      traits,
      alertRoutes: own.flatMap((it) => alertRoutes.get(it) ?? []),
      recordRoutes: plain.map(routeOf),
      recordRoutesHash: hashOf([traits.records, plain.map(({ to: _, ...rest }) => rest)]),
    };
  });
  return { targets, alertRoutes: [...alertRoutes.values()] };
}

function routeOf({ name, include, exclude }: RouteDocument): Route {
  const filter = { include: include?.map(flattened), exclude: exclude?.map(flattened) };
  return { name, matches: compileFilter(filter, readerOf) };
}

function alertRouteOf(route: RouteDocument, alert: NonNullable<RouteDocument['alert']>): AlertRoute {
  const { atLeast = 1, within = '10m', repeat = '4h', resolveAfter = '15m', severity = 'warning' } = alert;
  const fields = new Set(alert.groupBy ?? ['namespace', 'workload', 'reason']);
  fields.delete('cluster');
  // So that a group stays the same where only the order is edited.
  const sorted = [...fields].sort();
  return {
    ...routeOf(route),
    atLeast,
    severity,
    within: duration.parse(within),
    repeat: duration.parse(repeat),
    resolveAfter: duration.parse(resolveAfter),
    groupBy: sorted.map((field) => [field, readerOf(field)]),
    hash: hashOf([route.include, route.exclude, sorted]),
  };
}

/** Each label is a field like any other. */
function flattened({ labels = {}, ...plain }: RouteEntry): Record<string, string | string[]> {
  const labelled = Object.entries(labels).map(([key, globs]) => [LABEL_PREFIX + key, globs]);
  return { ...plain, ...Object.fromEntries(labelled) };
}

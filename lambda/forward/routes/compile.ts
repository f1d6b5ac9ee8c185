// Routes, ready to run.

import type { RecordColumns } from '../../model/record.js';
import type { Status } from '../../model/status.js';
import { readFileOf } from '../../rules/file.js';
import { compileFilter } from '../../rules/globs.js';
import { duration } from '../../settings.js';
import { hashOf, type Severity } from '../destination.js';
import { type DestinationSettings, TRAITS, type Traits } from './destinations.js';
import {
  checkRoutes,
  LABEL_PREFIX,
  labelsIn,
  type Reader,
  type RouteDocument,
  type RouteEntry,
  type RoutesDocument,
  readerOf,
} from './document.js';
import { fieldsIn, filledIn, pickable } from './picking.js';

export interface Route {
  name: string;
  matches(record: RecordColumns): boolean;
}

/** Times are in milliseconds. */
export interface AlertRoute extends Route {
  atLeast: number;
  within: number;
  repeat: number;
  for: number;
  resolveAfter?: number;
  severity: Severity;
  groupBy: [field: string, read: Reader][];
  /** It has the default `groupBy`, under which a lost node and its Pods' warnings are one group. */
  isByCause: boolean;
  runbook?: string;
  only?: Status[];
  usesLabels: boolean;
  /** The destinations of all its alerts, and the further ones that a record picks. */
  to: string[];
  pick(record: RecordColumns): string[];
  /** It changes if other records would match, or would make other groups. */
  hash: string;
}

/** A destination, with the routes that lead to it. */
export interface Target {
  name: string;
  settings: DestinationSettings;
  traits: Traits;
  hasAlerts: boolean;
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

const DEFAULT_GROUP_BY = ['namespace', 'reason', 'workload'];

/** Where a route leads. */
interface Leads extends Pick<AlertRoute, 'to' | 'pick'> {
  /** All that it can lead to. */
  any: Set<string>;
}

export function compileRoutes({ destinations, routes }: RoutesDocument): Routes {
  const taking = (what: keyof Traits): string[] =>
    Object.entries(destinations).flatMap(([name, { type }]) => (TRAITS[type][what] ? name : []));
  const all = routes.map((route) => ({ route, leads: leadsOf(route, taking(route.alert ? 'alerts' : 'records')) }));
  const targets = Object.entries(destinations).map(([name, settings]): Target => {
    const own = all.filter(({ leads }) => leads.any.has(name));
    const plain = own.filter(({ route }) => !route.alert);
    const traits = TRAITS[settings.type];
    const recordRoutes = plain.map(({ route, leads }): Route => {
      const { matches } = routeOf(route);
      const picksIt = (record: RecordColumns): boolean => matches(record) && leads.pick(record).includes(name);
      return { name: route.name, matches: leads.to.includes(name) ? matches : picksIt };
    });
    const cutBy = plain.map(({ route: { to, otherwise, ...rest }, leads }) =>
      leads.to.includes(name) ? rest : [rest, to, otherwise, [...leads.any]],
    );
    const { perRoute, maxBytes } = traits.records ?? {};
    const recordRoutesHash = hashOf([traits.records && { perRoute, maxBytes }, cutBy]);
    return { name, settings, traits, hasAlerts: own.length > plain.length, recordRoutes, recordRoutesHash };
  });
  const alertRoutes = all.flatMap(({ route, leads }) => (route.alert ? alertRouteOf(route, route.alert, leads) : []));
  return { targets, alertRoutes };
}

/** An Event's label is untrusted, so it picks only among the `declared`. */
function leadsOf({ to: names, otherwise = [] }: RouteDocument, declared: string[]): Leads {
  const picking = names.filter((name) => fieldsIn(name).length > 0);
  const to = [...new Set(names.filter((name) => !picking.includes(name)))];
  const candidates = new Set(picking.flatMap((name) => pickable(name, declared)));
  const pick = (record: RecordColumns): string[] => {
    if (picking.length === 0) return [];
    const named = picking.map((name) => filledIn(name, (field) => readerOf(field)(record)) ?? '');
    const picked = named.filter((name) => candidates.has(name));
    return [...new Set(picked.length > 0 ? picked : otherwise)].filter((name) => !to.includes(name));
  };
  return { to, pick, any: new Set([...to, ...candidates, ...otherwise]) };
}

function routeOf({ name, include, exclude }: RouteDocument): Route {
  const filter = { include: include?.map(flattened), exclude: exclude?.map(flattened) };
  return { name, matches: compileFilter(filter, readerOf) };
}

function alertRouteOf(
  route: RouteDocument,
  alert: NonNullable<RouteDocument['alert']>,
  { to, pick }: Leads,
): AlertRoute {
  const { atLeast = 1, within = '10m', repeat = '4h', severity = 'warning', resolveAfter, runbook } = alert;
  const fields = new Set(alert.groupBy ?? DEFAULT_GROUP_BY);
  fields.delete('cluster');
  // So that a group stays the same where only the order is edited.
  const sorted = [...fields].sort();
  return {
    ...routeOf(route),
    ...{ atLeast, severity, runbook, to, pick },
    within: duration.parse(within),
    repeat: duration.parse(repeat),
    for: alert.for === undefined ? 0 : duration.parse(alert.for),
    resolveAfter: resolveAfter === undefined ? undefined : duration.parse(resolveAfter),
    isByCause: sorted.join() === DEFAULT_GROUP_BY.join(),
    only: alert.only as Status[] | undefined,
    usesLabels: labelsIn(route).length > 0,
    groupBy: sorted.map((field) => [field, readerOf(field)]),
    hash: hashOf([route.include, route.exclude, sorted]),
  };
}

/** Each label is a field like any other. */
function flattened({ labels = {}, ...plain }: RouteEntry): Record<string, string | string[]> {
  const labelled = Object.entries(labels).map(([key, globs]) => [LABEL_PREFIX + key, globs]);
  return { ...plain, ...Object.fromEntries(labelled) };
}

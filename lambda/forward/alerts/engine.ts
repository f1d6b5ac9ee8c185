import type { LookBack } from '../../days/look-back.js';
import { provenTime, runTimeOf } from '../../log/checkpoint.js';
import type { Step } from '../../log/reader.js';
import { SERIES_SILENCE } from '../../model/fold.js';
import { objectKey } from '../../model/planned.js';
import { type RecordColumns, recordTime } from '../../model/record.js';
import { isTrouble } from '../../model/trouble.js';
import { DAY } from '../../time.js';
import type { Alert } from '../destination.js';
import type { AlertRoute } from '../routes/compile.js';
import { Baseline, type BaselineState } from './baseline.js';
import {
  addTo,
  alertOf,
  endOf,
  type Group,
  groupId,
  newGroup,
  readSign,
  type Trouble,
  troubleId,
  troubleOf,
  valuesOf,
} from './groups.js';
import { NODE_LOST } from './losses.js';
import { type Arrival, arrivalOf, News, type NewsState, type Sign } from './news.js';
import { afterSilences, type Silence, silencesOf } from './silences.js';
import { slide } from './window.js';

/** A lost node, one of its Pods, or a node under pressure, whatever routes it matches. */
interface Standing {
  record: RecordColumns;
  trouble: Trouble;
  isGuess?: boolean;
}

export interface EngineState {
  standing?: Standing[];
  /** The name and the hash of each route that has seen them. */
  routesSeen?: string[];
  news?: NewsState;
  baseline?: BaselineState;
  groups: Group[];
  /** The end of the last gap. It is null after batches that were lost, until a later one says until when. */
  coveredFrom: number | null;
}

/** An alert, and the destinations that are to hear of it. */
export interface Addressed {
  alert: Alert;
  to: string[];
}

export interface Setting {
  cluster: string;
  routes: readonly AlertRoute[];
  silences: readonly Silence[];
  past: LookBack;
}

export const MAX_GROUPS = 100_000;

/** The one group of a route into which all go that find no room. */
const OVERFLOW = { overflow: `over ${MAX_GROUPS} groups` };

/** Turns one cluster's log into alerts. It goes by the log's own times, so a backtest and a live run agree. */
export class AlertEngine {
  /** Only where a route has `only`. */
  readonly baseline: Baseline | undefined;
  readonly #setting: Setting;
  readonly #routes: Map<string, AlertRoute>;
  readonly #news: News;
  readonly #groups = new Map<string, Group>();
  /** By the object whose Events can end them. */
  readonly #troubles = new Map<string | undefined, Map<Trouble, Group>>();
  #coveredFrom: number | null;
  #standing: Standing[];
  #routesSeen: string[];

  constructor(setting: Setting, state: EngineState = { groups: [], coveredFrom: 0 }) {
    this.#setting = setting;
    this.#routes = new Map(setting.routes.map((route) => [route.name, route]));
    this.#news = new News(setting.routes, setting.past, state.news);
    this.baseline = setting.routes.some(({ only }) => only) ? new Baseline(state.baseline) : undefined;
    this.#coveredFrom = state.coveredFrom;
    this.#standing = state.standing ?? [];
    this.#routesSeen = state.routesSeen ?? [];
    this.adopt(state.groups);
  }

  get state(): EngineState {
    const groups = [...this.#groups.values()];
    const own = { standing: this.#standing, routesSeen: this.#routesSeen };
    return { ...own, news: this.#news.state, baseline: this.baseline?.state, groups, coveredFrom: this.#coveredFrom };
  }

  /** Each group that a destination has as firing, as it now stands. */
  firing(): Addressed[] {
    const told = [...this.#groups.values()].filter((group) => group.told.length > 0);
    return told.map((group) => this.#say(group, 'firing', group.toldAt, group.told));
  }

  /** Takes over the groups of one that has read as far, for other destinations. */
  adopt(groups: readonly Group[]): void {
    for (const group of groups) {
      const own = this.#groups.get(group.id);
      if (own && (own.told.length > 0 || group.told.length === 0)) {
        own.told = [...new Set([...own.told, ...group.told])];
        continue;
      }
      if (own) this.#forget(own);
      this.#groups.set(group.id, group);
      for (const trouble of Object.values(group.troubles)) this.#watch(trouble, group);
    }
  }

  /** Takes the next step of the log whole, or throws and takes nothing of it. */
  async read(step: Step): Promise<Addressed[]> {
    if (step.kind === 'missing') {
      this.noteHole();
      return [];
    }
    const { checkpoint, gap } = step.header;
    const now = runTimeOf(checkpoint);
    const { items, quietUntil } = await this.#news.of(step, false);
    // Heartbeats leave no batch, so a reader that comes later learns only here what they proved.
    const before = this.#coveredFrom === null ? [] : this.coveredUntil(quietUntil);
    this.#coveredFrom = gap ? Date.parse(gap.gap_end) : (this.#coveredFrom ?? now);

    const touched = new Set(this.#catchUpRoutes(now));
    for (const item of items) {
      if (item.kind === 'sign') this.#heed(item);
      else for (const group of this.#arrive(item)) touched.add(group);
    }
    const reminders = [...touched].flatMap((group) => this.#judge(group, now));
    return [...before, ...reminders, ...this.#settleAll(now, provenTime(checkpoint))];
  }

  /** Takes a step from before the start, only for how things stand. */
  async learn(step: Step): Promise<void> {
    if (step.kind === 'missing') return;
    for (const item of (await this.#news.of(step, true)).items) if (item.kind === 'sign') this.#heed(item);
  }

  noteHole(): void {
    this.#coveredFrom = null;
  }

  /** The collector has looked until then, and found nothing more. */
  coveredUntil(time: number): Addressed[] {
    this.#coveredFrom ??= time;
    const reminders = [...new Set(this.#catchUpRoutes(time))].flatMap((group) => this.#judge(group, time));
    return [...reminders, ...this.#settleAll(time, time)];
  }

  /** What is written only once would never reach a route that is newer than it. */
  #catchUpRoutes(now: number): Group[] {
    const routes = this.#setting.routes.filter(({ name, hash }) => !this.#routesSeen.includes(`${name} ${hash}`));
    this.#routesSeen = this.#setting.routes.map(({ name, hash }) => `${name} ${hash}`);
    this.#standing = this.#standing.filter(({ trouble }) => now - trouble.at < DAY);
    if (routes.length === 0) return [];
    return this.#standing.flatMap(({ record, trouble, isGuess }) => {
      const lostNode = record.reason === NODE_LOST ? trouble.node : undefined;
      return this.#route({ ...arrivalOf(record, routes, trouble.at, lostNode), isGuess }, { isAgain: true });
    });
  }

  #arrive(arrival: Arrival): Group[] {
    const { record, known, lostNode, isGuess } = arrival;
    if (isTrouble(record)) this.baseline?.add(record, arrival.hit);
    if (record.kind === 'Node' ? known.endedBy : lostNode && record.reason === NODE_LOST) {
      const trouble = troubleOf(arrival, false);
      if (trouble.isState) this.#standing.push({ record, trouble, isGuess });
    }
    return this.#route(arrival);
  }

  #route(arrival: Arrival, { isAgain = false } = {}): Group[] {
    return arrival.routes.flatMap((route) => {
      const trouble = troubleOf(arrival, route.isByCause);
      const id = troubleId(trouble);
      const values = valuesOf(route, arrival);
      const audiences = [...(route.to.length > 0 ? [undefined] : []), ...route.pick(arrival.record)];
      return audiences.map((picked) => {
        const group = this.#groupOf(route, values, picked);
        const old = group.troubles[id];
        group.routeHash = route.hash;
        if (old && isAgain) return group;
        if (old) this.#unwatch(old);
        const since = old && !old.ended ? old.since : trouble.since;
        group.troubles[id] = { ...trouble, since, at: Math.max(trouble.at, old?.at ?? 0) };
        this.#watch(group.troubles[id], group);
        addTo(group, route, arrival);
        return group;
      });
    });
  }

  #groupOf(route: AlertRoute, values: Group['values'], picked: string | undefined): Group {
    const found = this.#groups.get(groupId(route.name, values, picked));
    if (found) return found;
    if (this.#groups.size >= MAX_GROUPS && values !== OVERFLOW) return this.#groupOf(route, OVERFLOW, picked);
    const group = newGroup(route, values, picked);
    this.#groups.set(group.id, group);
    return group;
  }

  #heed(sign: Sign): void {
    const { record, removed, at } = sign;
    const object = objectKey(removed ?? record);
    if (record.kind === 'Node') {
      this.#standing = this.#standing.filter(
        ({ trouble }) => trouble.endsWith !== object || readSign(trouble, sign) !== 'ends',
      );
    }
    for (const [trouble, group] of this.#troubles.get(object) ?? []) {
      const meaning = readSign(trouble, sign);
      if (meaning === 'ends') {
        trouble.ended ??= { at: Math.max(at, trouble.at), by: record.reason };
        this.#news.objects.factsOf({ ...record, object_uid: undefined, ...removed }).endedAt = recordTime(record);
      }
      // Even if the route no longer matches its Event, now that its labels or its exit are known.
      const isEdited = this.#routes.get(group.route)?.hash !== group.routeHash;
      if (meaning === 'goes on' && !isEdited) {
        // After an outage of the collector, a slow clock looks like trouble that has long stopped.
        const latest = group.told.length > 0 ? Date.parse(record.collected_at) : at;
        Object.assign(trouble, {
          at: Math.max(latest, trouble.at),
          since: trouble.ended ? at : trouble.since,
          ended: undefined,
        });
      }
    }
  }

  /** Sees whether a group with new occurrences fires by them. Gives any reminder. */
  #judge(group: Group, now: number): Addressed[] {
    const route = this.#routes.get(group.route) as AlertRoute;
    if (!group.fired) {
      const window = slide(group.hits, route);
      group.hits = Array.isArray(window) ? window : [];
      if (Array.isArray(window)) return [];
      group.fired = { ...window, firstSeen: window.firstSeen - group.behind };
    }
    if (group.told.length === 0) {
      group.isPassedOver = route.only && !this.baseline?.hasAny(route.only, group, now);
      return [];
    }
    if (now - group.toldAt < route.repeat || this.#dueAt(group, route, now) > now) return [];
    group.toldAt = now;
    return [this.#say(group, 'firing', now, group.told, { isReminder: true })];
  }

  #settleAll(now: number, proven: number): Addressed[] {
    const said = [...this.#groups.values()].flatMap((group) => this.#settle(group, now, proven));
    return said.sort((a, b) => Date.parse(a.alert.at) - Date.parse(b.alert.at));
  }

  /** Tells of a group once nothing holds it back, and ends it once its troubles are over. */
  #settle(group: Group, now: number, proven: number): Addressed[] {
    const route = this.#routes.get(group.route);
    if (!route) return this.#close(group, now, { routeChanged: true });
    const troubles = Object.values(group.troubles);
    const isFirstWord = group.told.length === 0;
    const fired = this.#tell(group, route, now);
    const isFresh = isFirstWord && fired.length > 0 && group.toldAt === group.collectedAt;

    const ends = troubles.map((it) => (isFresh && it.ended ? it.ended.at : this.#endOf(it, group, route)));
    const hasRecovered = troubles.every((it) => it.ended && (it.isState || isFresh));
    const endsAt = group.fired ? ends.reduce((a, b) => Math.max(a, b)) : pendingEnd(group, route);
    if (endsAt > proven && !(group.fired && hasRecovered)) {
      const over = troubles.filter((_, index) => (ends[index] as number) <= proven);
      if (over.length < troubles.length) for (const trouble of over) this.#drop(trouble, group);
      return fired;
    }
    const last = troubles[ends.indexOf(endsAt)];
    const how = {
      // A route that was edited may no longer see the group, so its silence proves nothing.
      ...(route.hash !== group.routeHash && !last?.ended && { routeChanged: true }),
      ...(route.hash === group.routeHash && last?.isState && !last.ended && { expired: true }),
      ...(last?.ended && { endedBy: last.ended.by }),
    };
    const said = [...fired, ...this.#close(group, endsAt, how)];
    return isFresh ? said.map(({ alert, to }) => ({ alert: { ...alert, late: true }, to })) : said;
  }

  #tell(group: Group, route: AlertRoute, now: number): Addressed[] {
    if (!group.fired || (group.isPassedOver && route.only)) return [];
    const audience = group.picked === undefined ? route.to : [group.picked];
    const untold = audience.filter((name) => !group.told.includes(name));
    if (untold.length === 0) return [];
    const at = this.#dueAt(group, route, group.told.length > 0 ? now : 0);
    if (at > now) return [];
    if (group.told.length === 0) group.toldAt = at;
    group.told = [...group.told, ...untold];
    return [this.#say(group, 'firing', at, untold)];
  }

  /** The first time from `from` on at which one of its troubles is not held back, by the route's `for` or a silence. */
  #dueAt(group: Group, route: AlertRoute, from: number): number {
    let dueAt = Number.POSITIVE_INFINITY;
    for (const trouble of Object.values(group.troubles)) {
      const silences = silencesOf(this.#setting.silences, trouble, group.values.reason);
      const ripeAt = Math.max(group.fired?.at ?? 0, trouble.since) + route.for;
      const earliest = Math.max(from, ripeAt, group.collectedAt);
      const at = afterSilences(silences, Math.max(earliest, afterSilences(silences, trouble.at)));
      // What was held back is sent only if it has lasted.
      const mustLast = Math.max(from, route.for > 0 ? ripeAt : 0, at > earliest ? at : 0);
      const end = trouble.ended?.at ?? this.#endOf(trouble, group, route);
      const wasSilenced = afterSilences(silences, trouble.at) >= Math.max(end, trouble.at + 1);
      if (end > mustLast && !wasSilenced) dueAt = Math.min(dueAt, at);
    }
    return dueAt;
  }

  #endOf(trouble: Trouble, group: Group, route: AlertRoute): number {
    return endOf(trouble, group, route, this.#coveredFrom ?? 0);
  }

  #close(group: Group, at: number, how: Partial<Alert>): Addressed[] {
    this.#forget(group);
    return group.told.length > 0 ? [this.#say(group, 'resolved', Math.max(at, group.toldAt), group.told, how)] : [];
  }

  #say(group: Group, status: Alert['status'], at: number, to: string[], more?: Partial<Alert>): Addressed {
    const { runbook } = this.#routes.get(group.route) ?? {};
    return {
      alert: { ...alertOf(this.#setting.cluster, group, status, at), ...(runbook && { runbook }), ...more },
      to,
    };
  }

  #forget(group: Group): void {
    this.#groups.delete(group.id);
    for (const trouble of Object.values(group.troubles)) this.#unwatch(trouble);
  }

  #drop(trouble: Trouble, group: Group): void {
    delete group.troubles[troubleId(trouble)];
    this.#unwatch(trouble);
  }

  #watch(trouble: Trouble, group: Group): void {
    if (trouble.endsWith === undefined) return;
    this.#troubles.set(trouble.endsWith, (this.#troubles.get(trouble.endsWith) ?? new Map()).set(trouble, group));
  }

  #unwatch(trouble: Trouble): void {
    const others = this.#troubles.get(trouble.endsWith);
    others?.delete(trouble);
    if (others?.size === 0) this.#troubles.delete(trouble.endsWith);
  }
}

/** A group that has not fired is kept for as long as a later rise can reach back to its occurrences. */
function pendingEnd({ lastAt }: Group, { within }: AlertRoute): number {
  return lastAt + within + SERIES_SILENCE;
}

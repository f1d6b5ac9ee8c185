import { readSilences } from '../../../lambda/forward/alerts/silences.js';
import { backtest } from '../../../lambda/forward/backtest.js';
import { alertData } from '../../../lambda/forward/destination.js';
import { compileRoutes } from '../../../lambda/forward/routes/compile.js';
import { checkRoutes } from '../../../lambda/forward/routes/document.js';
import { forward } from '../../../lambda/forward/run.js';
import { forwardStatuses } from '../../../lambda/forward/state/status.js';
import { Feed } from '../feed.js';

export class MemoryForwardStore {
  items = new Map();

  describe(key) {
    return `the entry ${JSON.stringify(key)}`;
  }

  async read({ cluster, destination }) {
    const item = this.items.get(`${cluster}/${destination}`);
    return item && { version: item.version, text: item.text };
  }

  async readBytes({ cluster, destination }) {
    return this.items.get(`${cluster}/${destination}`)?.bytes;
  }

  async write({ cluster, destination }, next, bytes?) {
    const old = this.items.get(`${cluster}/${destination}`);
    if ((old?.version ?? 0) !== next.version - 1) return 'moved';
    this.items.set(`${cluster}/${destination}`, {
      ...next,
      key: { cluster, destination },
      bytes: bytes ?? old?.bytes,
    });
    return 'written';
  }

  async keys() {
    return [...this.items.values()].map(({ key }) => key);
  }
}

export class MemoryMemoryStore {
  items = new Map();
  writes = 0;

  describe(name) {
    return `the entry ${name}`;
  }

  async read(name) {
    return this.items.get(name);
  }

  async write(name, bytes, expected) {
    if (this.items.get(name)?.tag !== expected) return undefined;
    const tag = String(++this.writes);
    this.items.set(name, { bytes, tag });
    return tag;
  }
}

export const SETTINGS = {
  slack: { type: 'slack', url: 'http://127.0.0.1:9/' },
  teams: { type: 'teams', url: 'http://127.0.0.1:9/' },
  pagerduty: { type: 'pagerduty', routingKey: 'a'.repeat(32), url: 'http://127.0.0.1:9/' },
  alertmanager: { type: 'alertmanager', url: 'http://127.0.0.1:9/' },
  otlp: { type: 'otlp', url: 'http://127.0.0.1:9/' },
  webhook: { type: 'webhook', url: 'http://127.0.0.1:9/' },
};

const TEAMS = ['chat-checkout', 'chat-search'];

/** Routes whose destinations are named after their types. Any other is a webhook, and a name that picks adds two. */
export function routesOf(...routes) {
  const names = routes
    .flatMap(({ to, otherwise = [] }) => [...to, ...otherwise])
    .flatMap((it) => (it.includes('{') ? TEAMS : it));
  const destinations = Object.fromEntries(names.map((name) => [name, SETTINGS[name] ?? SETTINGS.webhook]));
  const named = routes.map((route, index) => ({ name: `route-${index}`, ...route }));
  return compileRoutes(checkRoutes({ destinations, routes: named }, 'routes'));
}

const lineOf = ({ status, workload, occurrences, late, expired }) =>
  `${expired ? 'expired' : status} ${workload} ${occurrences}${late ? ' late' : ''}`;

let runs = 0;

/** The real collector and forwarder among fakes. `answers` holds what a destination says to a message, if not "sent". */
export class Forwarding extends Feed {
  state = new MemoryForwardStore();
  memory = new MemoryMemoryStore();
  answers = {};
  /** The messages that were taken, each with its destination as `to`. */
  taken = [];
  closed = [];

  constructor(parts) {
    super();
    Object.assign(this, parts);
  }

  /** With the first sync done, and the cursors made. */
  static async start(...routes) {
    const world = new Forwarding({ routes: routesOf(...routes) });
    await world.collect();
    await world.forward();
    return world;
  }

  async forward(request = {}) {
    const open = async ({ name }) => ({
      send: async (message) => {
        const outcome = (await this.answers[name]?.(message)) ?? { kind: 'sent' };
        if (outcome.kind === 'sent' || outcome.mayHaveArrived) this.taken.push({ ...message, to: name });
        return outcome;
      },
      close: () => this.closed.push(name),
    });
    const { routes, archive, checkpoints, state, memory } = this;
    const settings = { runId: `run-${++runs}`, routes, clusters: await checkpoints.clusters(), ...request };
    const summary = await forward(settings, { archive, checkpoints, state, memory, open }, () => this.now);
    return Object.fromEntries(summary.deliveries.map((it) => [it.destination, it]));
  }

  /** A minute with these Events, and the forwarder's run after it. */
  async minute(...events) {
    await this.collect(events.flat());
    return this.forward();
  }

  async minutes(count, eventsOf = () => []) {
    for (let minute = 0; minute < count; minute++) await this.minute(eventsOf());
  }

  get alerts() {
    return this.taken.flatMap(({ alerts = [] }) => alerts.map(alertData));
  }

  get story() {
    return this.alerts.map(lineOf);
  }

  namesAt(destination) {
    const messages = this.taken.filter(({ to }) => to === destination);
    return messages.flatMap(({ records = [] }) => records.map(({ record }) => record.name));
  }

  async backtest(range = { since: 0 }, destination?) {
    const log = { archive: this.archive, cluster: this.cluster, end: await this.checkpoints.load(this.cluster) };
    const { silences = [] } = (await readSilences(this.memory, this.cluster)).value ?? {};
    const { said } = await backtest(log, { routes: this.routes.alertRoutes, silences }, range);
    return said.filter(({ to }) => !destination || to.includes(destination)).map(({ alert }) => alertData(alert));
  }

  async silence(ms, filters = {}) {
    const remembered = await readSilences(this.memory, this.cluster);
    const silence = { id: 'a', comment: 'upgrade', startsAt: this.now + 1, endsAt: this.now + ms, ...filters };
    await remembered.save({ format: 1, silences: [...(remembered.value?.silences ?? []), silence] });
  }

  async status(destination) {
    const { destinations } = (await forwardStatuses(this, [this.cluster], this.now)).get(this.cluster);
    return destinations.find((it) => it.destination === destination);
  }

  storyAt(destination) {
    const alerts = this.taken.flatMap(({ to, alerts = [] }) => (to === destination ? alerts.map(alertData) : []));
    return alerts.map(lineOf);
  }
}

export const down = () => ({ kind: 'failed', why: 'it is down.' });

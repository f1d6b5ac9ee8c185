import { backtest } from '../../../lambda/forward/backtest.js';
import { alertData } from '../../../lambda/forward/destination.js';
import { compileRoutes } from '../../../lambda/forward/routes/compile.js';
import { checkRoutes } from '../../../lambda/forward/routes/document.js';
import { forward } from '../../../lambda/forward/run.js';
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
    this.items.set(`${cluster}/${destination}`, { ...next, key: { cluster, destination }, bytes: bytes ?? old?.bytes });
    return 'written';
  }

  async keys() {
    return [...this.items.values()].map(({ key }) => key);
  }
}

export const SETTINGS = {
  slack: { type: 'slack', url: 'http://127.0.0.1:9/' },
  pagerduty: { type: 'pagerduty', routingKey: 'a'.repeat(32), url: 'http://127.0.0.1:9/' },
  alertmanager: { type: 'alertmanager', url: 'http://127.0.0.1:9/' },
  otlp: { type: 'otlp', url: 'http://127.0.0.1:9/' },
  webhook: { type: 'webhook', url: 'http://127.0.0.1:9/' },
};

/** Routes whose destinations are named after their types. */
export function routesOf(...routes) {
  const destinations = Object.fromEntries(routes.flatMap(({ to }) => to).map((type) => [type, SETTINGS[type]]));
  const named = routes.map((route, index) => ({ name: `route-${index}`, ...route }));
  return compileRoutes(checkRoutes({ destinations, routes: named }, 'routes'));
}

let runs = 0;

/** The real collector and forwarder among fakes. `answers` holds what a destination says to a message, if not "sent". */
export class Forwarding extends Feed {
  state = new MemoryForwardStore();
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
    const { routes, archive, checkpoints, state } = this;
    const settings = { runId: `run-${++runs}`, routes, clusters: await checkpoints.clusters(), ...request };
    const summary = await forward(settings, { archive, checkpoints, state, open }, () => this.now);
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
    return this.alerts.map(({ status, workload, occurrences }) => `${status} ${workload} ${occurrences}`);
  }

  namesAt(destination) {
    const messages = this.taken.filter(({ to }) => to === destination);
    return messages.flatMap(({ records = [] }) => records.map(({ record }) => record.name));
  }

  async backtest(range = { since: 0 }) {
    const log = { archive: this.archive, cluster: this.cluster, end: await this.checkpoints.load(this.cluster) };
    return (await backtest(log, this.routes.alertRoutes, range)).alerts.map(alertData);
  }
}

export const down = () => ({ kind: 'failed', why: 'it is down.' });

// Staged troubles, and the oracle that knows them. It imports nothing of the product's alerts.
import { formatTime, MINUTE, SECOND } from '../../lambda/time.js';

export const ROUTES = [
  {
    name: 'warnings',
    include: [{ type: 'Warning' }],
    exclude: [{ labels: { team: 'sandbox' } }],
    alert: {},
    to: ['chat-{labels.team}', 'webhook'],
    otherwise: ['platform'],
  },
];

export const DESTINATIONS = ['chat-checkout', 'chat-search', 'platform', 'webhook'];

/** Every trouble is over by then. */
export const MINUTES = 150;

const TEAMS = ['checkout', 'search', 'billing', 'sandbox'];
const chatOf = (team) => (team === 'billing' ? 'platform' : `chat-${team}`);

/**
 * Gives what the cluster writes, as `{at, write}`, and each trouble with its true times and who must hear of it. Each has
 * a workload or a node of its own.
 */
export function stage(world, dice) {
  const start = world.now;
  const [writes, troubles] = [[], []];
  const when = (from, to) => start + dice.between(from * 60, to * 60) * SECOND;
  const at = (time, write) => writes.push({ at: time, write });

  /** Its owner is not what its name suggests, and it has been looked up once. */
  function podOf(workload, node) {
    const [pod, team] = [`${workload}x-0`, dice.pick(TEAMS)];
    world.addPod(pod, { team, owner: workload, node });
    at(start + SECOND, () =>
      world.tell(`Pod/${pod}`, 'Started', { source: { component: 'kubelet', host: node } }, start),
    );
    return { pod, to: team === 'sandbox' ? [] : [chatOf(team), 'webhook'] };
  }

  function repeating(workload, pause, fields, { skew = 0, before = 0 } = {}) {
    const { pod, to } = podOf(workload, 'node-a');
    const from = when(3, 80);
    const until = from + dice.between(5, 70) * MINUTE;
    const metadata = { name: workload, namespace: 'shop', creationTimestamp: formatTime(from) };
    let last = from;
    for (let time = from; time <= until; time += pause()) {
      at(time, () => world.happen(pod, time === from ? 1 + before : 1, { ...fields, metadata }, time + skew));
      last = time;
    }
    troubles.push({ workload, from, until: last, to, longestQuiet: 60 * MINUTE });
  }

  for (let index = 0; index < 4; index++) {
    const skew = dice.pick([0, 0, -25 * MINUTE, -4 * 60 * MINUTE, 12 * MINUTE]);
    repeating(`loop${index}`, () => dice.between(10, 300) * SECOND, {}, { skew });
  }
  repeating('retries', () => 1000 * SECOND, { reason: 'FailedDeployModel' }, { before: 18 });

  for (let index = 0; index < 6; index++) {
    const [workload, time] = [`evicted${index}`, when(3, MINUTES)];
    const { pod, to } = podOf(workload, 'node-a');
    at(time, () => world.happen(pod, 1, { reason: 'Evicted', message: 'The node was low on memory' }, time));
    troubles.push({ workload, from: time, until: time, to, longestQuiet: 15 * MINUTE });
  }

  for (const node of ['lost1', 'lost2', 'drained']) {
    const tenants = [0, 1, 2].map((index) => podOf(`${node}tenant${index}`, node));
    const from = when(10, 80);
    const until = from + dice.between(1, 70) * MINUTE;
    for (const { pod } of node === 'drained' ? tenants : []) {
      at(from - MINUTE, () =>
        world.tell(`Pod/${pod}`, 'Killing', { message: 'Stopping container app' }, from - MINUTE),
      );
    }
    if (node === 'drained')
      at(from - 3 * MINUTE, () => world.tell(`Node/${node}`, 'NodeNotSchedulable', {}, from - 3 * MINUTE));
    at(from, () =>
      world.lose(
        node,
        tenants.map(({ pod }) => pod),
        from,
      ),
    );
    at(until, () => world.tell(`Node/${node}`, 'NodeReady', {}, until - dice.pick([0, 90 * MINUTE])));
    const to = node === 'drained' ? [] : tenants.flatMap((it) => it.to);
    troubles.push({ workload: node, from, until, to, longestQuiet: 0 });
  }

  for (let index = 0; index < 3; index++) {
    const [{ pod }, time] = [podOf(`rolled${index}`, 'node-a'), when(3, MINUTES - 1)];
    at(time, () => world.tell(`Pod/${pod}`, 'Killing', { message: 'Stopping container app' }, time));
    at(time + 4 * SECOND, () => world.happen(pod, 1, { reason: 'Unhealthy' }, time + 4 * SECOND));
  }
  return { writes: writes.sort((a, b) => a.at - b.at), troubles };
}

/** What is wrong with what the destinations got. `arrived` has `{to, id, at, items}`, in order. */
export function faultsIn(troubles, arrived, longestOutage) {
  const faults = [];
  for (const destination of DESTINATIONS) {
    const own = arrived.filter(({ to }) => to === destination);
    // A receiver knows a repeat by its id.
    const once = own.filter((message, index) => own.findIndex(({ id }) => id === message.id) === index);
    const heard = once.flatMap(({ at, items }) => items.map((alert) => ({ ...alert, heardAt: at })));
    const expected = troubles.filter(({ to }) => to.includes(destination));
    const fault = (workload, what) => faults.push(`${destination}, ${workload}: ${what}`);
    for (const { workload } of heard)
      if (!expected.some((it) => it.workload === workload)) fault(workload, 'no such trouble');

    for (const { workload, from, until, longestQuiet } of expected) {
      const [firing, resolved, ...more] = heard.filter((it) => it.workload === workload);
      if (firing?.status !== 'firing') fault(workload, 'never told');
      else if (resolved?.status !== 'resolved') fault(workload, resolved ? 'told twice' : 'never resolved');
      else if (resolved.heardAt < until) fault(workload, 'resolved while it lasted');
      else if (more.length > 0) fault(workload, 'told twice');
      else if (firing.late && firing.heardAt < until) fault(workload, 'called late while it lasted');
      else if (firing.heardAt > from + longestOutage) fault(workload, 'told too late');
      else if (resolved.heardAt > until + longestQuiet + longestOutage) fault(workload, 'resolved too late');
    }
  }
  return faults;
}

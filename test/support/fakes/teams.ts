import { Forwarding, routesOf } from './forward.js';
import { FakeObjects, ownedBy } from './objects.js';

const NODE_CONTROLLER = { component: 'node-controller' };

/** A cluster whose collector looks objects up, and keeps the label `team`. */
export class Teams extends Forwarding {
  objects = new FakeObjects();
  #written = 0;

  static async start(...routes) {
    const world = new Teams({ routes: routesOf(...routes) });
    world.objects.put({ kind: 'Namespace', metadata: { name: 'shop' } });
    await world.minute();
    return world;
  }

  collectAt(events, clock, request = {}) {
    const enrich = { objects: this.objects, cache: new Map(), labels: ['team'] };
    return super.collectAt(events, clock, { enrich, ...request });
  }

  /** A Pod of a StatefulSet, whose container last ended so. */
  addPod(pod, { team, owner = pod.replace(/-\d+$/, ''), node = 'node-a', exit = 'Error' } = {}) {
    const metadata = { namespace: 'shop', name: owner, labels: team ? { team } : {} };
    const set = this.objects.objects.get(`StatefulSet/${owner}`) ?? this.objects.put({ kind: 'StatefulSet', metadata });
    const terminated = { reason: exit, exitCode: 1, finishedAt: '2026-03-01T00:00:00Z' };
    this.objects.put({
      kind: 'Pod',
      metadata: {
        namespace: 'shop',
        name: pod,
        ownerReferences: ownedBy(set),
        creationTimestamp: '2026-03-01T00:00:00Z',
      },
      spec: { nodeName: node },
      status: { containerStatuses: [{ name: 'app', lastState: { terminated } }] },
    });
  }

  /** A new Event about `Kind/name`. */
  tell(object, reason, fields = {}, at = undefined) {
    const [kind, name] = object.split('/');
    const involvedObject = { kind, name, ...(kind !== 'Node' && { namespace: 'shop' }) };
    const own = { type: 'Normal', reason, message: reason, involvedObject, ...fields };
    return this.happen(`${name}.${++this.#written}`, 1, own, at);
  }

  /** What the node controller writes. It names no node in a Pod's Event. */
  lose(node, pods, at = undefined) {
    const ofPod = { type: 'Warning', message: 'Node is not ready', source: NODE_CONTROLLER };
    return [
      this.tell(
        `Node/${node}`,
        'NodeNotReady',
        { message: `Node ${node} status is now: NodeNotReady`, source: NODE_CONTROLLER },
        at,
      ),
      ...pods.map((pod) => this.tell(`Pod/${pod}`, 'NodeNotReady', ofPod, at)),
    ];
  }
}

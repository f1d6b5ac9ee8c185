import type { KubeEvent } from '../lambda/model/event.js';

const SUFFIX = 'bcdfghjklmnpqrstvwxz2456789';

/** The same scattered number for the same input, so that every run measures the same Events. */
function scatter(value: number): number {
  const mixed = Math.imul(value ^ (value >>> 15) ^ 0x9e3779b9, 0x85ebca6b);
  return Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35) >>> 0;
}

const hex = (seed: number): string => scatter(seed).toString(16).padStart(8, '0');
const suffix = (seed: number, length: number): string =>
  Array.from({ length }, (_, index) => SUFFIX[scatter(seed * 16 + index) % SUFFIX.length]).join('');

export const NAMESPACES = Array.from({ length: 20 }, (_, index) => `team-${index}`);

/** A kubelet's Event about a Pod. Five in a row share the Pod, and one in five is a warning. */
export function typicalEvent(index: number, time: number): KubeEvent {
  const pod = Math.floor(index / 5);
  const app = pod % 400;
  const namespace = NAMESPACES[app % NAMESPACES.length];
  const name = `service-${app}-${suffix(app, 10)}-${suffix(pod, 5)}`;
  const image = `registry.example/${namespace}/service-${app}:1.${app % 30}.0`;
  const host = `node-${scatter(pod) % 200}.compute.example`;
  const timestamp = `${new Date(time).toISOString().slice(0, 19)}Z`;
  const [type, reason, message] = [
    ['Normal', 'Pulling', `Pulling image "${image}"`],
    ['Normal', 'Pulled', `Successfully pulled image "${image}" in ${scatter(index) % 9000}ms (including waiting)`],
    ['Normal', 'Created', 'Created container: app'],
    ['Normal', 'Started', 'Started container app'],
    [
      'Warning',
      'Unhealthy',
      `Readiness probe failed: Get "http://192.0.2.${pod % 250}:8080/ready": connection refused`,
    ],
  ][index % 5] as string[];
  const uid = `${hex(pod)}-${hex(pod + 1).slice(4)}-4000-8000-${hex(-pod)}0000`;
  return {
    metadata: { name: `${name}.${hex(index)}${index.toString(16).padStart(8, '0')}`, namespace },
    involvedObject: { kind: 'Pod', namespace, name, uid, apiVersion: 'v1', fieldPath: 'spec.containers{app}' },
    type,
    reason,
    message,
    source: { component: 'kubelet', host },
    firstTimestamp: timestamp,
    lastTimestamp: timestamp,
    count: 1,
    reportingComponent: 'kubelet',
    reportingInstance: host,
  };
}

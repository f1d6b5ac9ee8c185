import { json } from 'node:stream/consumers';
import * as z from 'zod';
import {
  groupOf,
  KNOWN_KINDS,
  type KnownKind,
  type Lookup,
  type ObjectFacts,
  type ObjectReference,
  type ObjectSource,
} from '../collect/enrich/object-source.js';
import { ApiClient, DEFAULT_TIMING } from './client.js';
import { hasStatus, isForbidden, isNotFound } from './failures.js';
import type { Connection } from './login/connection.js';

const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';

/** Whatever the role allows. */
const NEVER = ['Secret', 'ConfigMap'];

// Anyone can write an Event, so its words must not lead to another path, such as a Pod's log or a Node's proxy.
const API_VERSION = /^(?:[a-z0-9][a-z0-9.-]*\/)?v[a-z0-9]+$/;
const PATH_SEGMENT = /^(?!\.\.?$)[^/%\\\p{Cs}]{1,512}$/u;

const OBJECT_NAME = /^[a-z0-9][a-z0-9.-]{0,252}$/;

const resourceList = z.object({
  resources: z.array(z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean() })),
});

/** Objects from a real cluster, for one run. Of a Pod it reads all, and of any other kind the metadata. */
export class KubernetesObjects implements ObjectSource {
  readonly #client: ApiClient;
  readonly #signal: AbortSignal;
  readonly #discovered = new Map<string, Promise<KnownKind[]>>();

  constructor(connection: Connection, signal: AbortSignal) {
    this.#client = new ApiClient(connection, signal, DEFAULT_TIMING);
    this.#signal = signal;
  }

  async get(reference: ObjectReference, withinMs: number): Promise<Lookup> {
    const { kind, namespace = '', name } = reference;
    if (NEVER.includes(kind) || !PATH_SEGMENT.test(name)) return { kind: 'skipped' };
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), withinMs);
    const signal = AbortSignal.any([this.#signal, late.signal]);
    try {
      const resource = await this.#resourceOf(reference, signal);
      if (!resource || (resource.isNamespaced && !PATH_SEGMENT.test(namespace))) return { kind: 'skipped' };

      const scope = resource.isNamespaced ? `/namespaces/${encodeURIComponent(namespace)}` : '';
      const own = reference.ofJob ? await this.#lastPodOf(reference, scope, signal) : name;
      if (own === undefined) return { kind: 'missing' };
      const path = `${rootOf(resource.apiVersion)}${scope}/${resource.resource}/${encodeURIComponent(own)}`;
      const accept = resource.apiVersion === 'v1' && kind === 'Pod' ? undefined : METADATA_ONLY;
      const object = await this.#client.get(path, {}, json, { signal, accept, attempts: 1 });
      return { kind: 'found', object: factsOf(kind, object) };
    } catch (error) {
      if (isNotFound(error)) return { kind: 'missing' };
      if (isForbidden(error)) return { kind: 'denied' };
      return { kind: hasStatus(error, 429) ? 'throttled' : 'failed' };
    } finally {
      clearTimeout(timer);
    }
  }

  /** The Job's own Events name its Pods, so this needs no right to list Pods. */
  async #lastPodOf({ name }: ObjectReference, scope: string, signal: AbortSignal): Promise<string | undefined> {
    if (!OBJECT_NAME.test(name)) return undefined;
    const fieldSelector = `involvedObject.kind=Job,involvedObject.name=${name},reason=SuccessfulCreate`;
    const list = await this.#client.get(`/api/v1${scope}/events`, { fieldSelector }, json, { signal, attempts: 1 });
    const newest = eventList
      .parse(list)
      .items.sort((a, b) => (a.lastTimestamp ?? 0) - (b.lastTimestamp ?? 0))
      .at(-1);
    const pod = newest?.message?.split('Created pod: ')[1];
    return pod !== undefined && OBJECT_NAME.test(pod) ? pod : undefined;
  }

  async #resourceOf({ apiVersion, kind }: ObjectReference, signal: AbortSignal): Promise<KnownKind | undefined> {
    const group = groupOf(apiVersion, kind);
    const known = KNOWN_KINDS.find((it) => it.kind === kind && groupOf(it.apiVersion, kind) === group);
    if (known && !known.isCustom) return known;

    // RBAC answers 403 even for a kind that the cluster lacks, and discovery does not.
    const version = apiVersion ?? known?.apiVersion;
    if (version === undefined || !API_VERSION.test(version)) return undefined;
    const resources = this.#discovered.get(version) ?? this.#discover(version, signal);
    this.#discovered.set(version, resources);
    return (await resources).find((it) => it.kind === kind);
  }

  async #discover(apiVersion: string, signal: AbortSignal): Promise<KnownKind[]> {
    const { resources } = resourceList.parse(
      await this.#client.get(rootOf(apiVersion), {}, json, { signal, attempts: 1 }),
    );
    // A name with a slash is that of a subresource.
    return resources
      .filter(({ name }) => PATH_SEGMENT.test(name))
      .map(({ name, kind, namespaced }) => ({ apiVersion, kind, resource: name, isNamespaced: namespaced }));
  }
}

function rootOf(apiVersion: string): string {
  return apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

/** A field of another type counts as absent: a custom kind's server may send anything. */
const lenient = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> => schema.optional().catch(undefined);

const text = lenient(z.string().min(1));
const time = lenient(z.iso.datetime({ offset: true }).transform(Date.parse));
const state = lenient(
  z.object({ terminated: lenient(z.object({ reason: text, exitCode: lenient(z.int()), finishedAt: time })) }),
);
const statuses = lenient(z.array(z.object({ name: z.string(), state, lastState: state })));

const eventList = z.object({ items: z.array(z.object({ message: text, lastTimestamp: time })) });

const objectSchema = z.object({
  metadata: z.object({
    name: z.string(),
    uid: z.string(),
    creationTimestamp: time,
    labels: lenient(z.record(z.string(), z.string())),
    annotations: lenient(z.object({ 'kubernetes.io/config.mirror': text })),
    ownerReferences: lenient(
      z.array(
        z.object({ apiVersion: text, kind: z.string(), name: z.string(), uid: text, controller: lenient(z.boolean()) }),
      ),
    ),
  }),
  spec: lenient(z.object({ nodeName: text })),
  status: lenient(z.object({ initContainerStatuses: statuses, containerStatuses: statuses })),
});

/** Throws for what is no object. All else of it, such as a Pod's environment, is dropped here. */
export function factsOf(kind: string, fields: unknown): ObjectFacts {
  const { metadata, spec, status } = objectSchema.parse(fields);
  const owner = metadata.ownerReferences?.find(({ controller }) => controller);
  const kubeletsUid = kind === 'Node' ? metadata.name : metadata.annotations?.['kubernetes.io/config.mirror'];
  const containers = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  return {
    uids: kubeletsUid === undefined ? [metadata.uid] : [metadata.uid, kubeletsUid],
    createdAt: metadata.creationTimestamp,
    labels: metadata.labels ?? {},
    controller: owner && { apiVersion: owner.apiVersion, kind: owner.kind, name: owner.name, uid: owner.uid },
    nodeName: spec?.nodeName,
    containers: containers.map(({ name, state, lastState }) => {
      const ends = [state?.terminated, lastState?.terminated].flatMap((it) => it ?? []);
      return {
        name,
        exits: ends.map(({ reason, exitCode, finishedAt }) => ({ reason, code: exitCode, at: finishedAt })),
      };
    }),
  };
}

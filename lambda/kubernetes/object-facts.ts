import * as z from 'zod';
import type { ObjectFacts } from '../collect/enrich/object-source.js';

/** A field of another type counts as absent: a custom kind's server may send anything. */
const lenient = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> => schema.optional().catch(undefined);

const text = lenient(z.string().min(1));
const time = lenient(z.iso.datetime({ offset: true }).transform(Date.parse));
const state = lenient(
  z.object({ terminated: lenient(z.object({ reason: text, exitCode: lenient(z.int()), finishedAt: time })) }),
);
const statuses = lenient(z.array(z.object({ name: z.string(), state, lastState: state })));

const object = z.object({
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
export function factsOf(kind: string, json: unknown): ObjectFacts {
  const { metadata, spec, status } = object.parse(json);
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

// client-node's own entries lack tokenFile, all impersonation but `as`, and what a plugin is told of its cluster.

import * as z from 'zod';
import { LogbookError } from '../../errors.js';

/** kubectl takes null and the empty string for a field that is not set, and writes them too. */
function optional<T extends z.ZodType>(schema: T): z.ZodOptional<z.ZodType<z.output<T> | undefined>> {
  return z.preprocess((value) => (value === null || value === '' ? undefined : value), schema.optional()).optional();
}

const text = optional(z.string());
const flag = optional(z.boolean());

const cluster = z.object({
  server: z.string(),
  'certificate-authority': text,
  'certificate-authority-data': text,
  'tls-server-name': text,
  'insecure-skip-tls-verify': flag,
  'proxy-url': text,
  'disable-compression': flag,
  extensions: optional(z.array(z.object({ name: text, extension: z.unknown().optional() }))),
});

const exec = z.object({
  command: z.string().min(1),
  args: optional(z.array(z.string())),
  env: optional(z.array(z.object({ name: z.string().min(1), value: text }))),
  apiVersion: z.enum(['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1']),
  interactiveMode: optional(z.enum(['Never', 'IfAvailable', 'Always'])),
  provideClusterInfo: flag,
  installHint: text,
});

const user = z.object({
  token: optional(z.string().trim()),
  tokenFile: text,
  username: text,
  password: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  as: text,
  'as-uid': text,
  'as-groups': optional(z.array(z.string())),
  'as-user-extra': optional(z.record(z.string(), z.array(z.string()))),
  exec: optional(exec),
  'auth-provider': optional(z.object({ name: z.string(), config: optional(z.record(z.string(), text)) })),
});

/** `authProviderFile` is where refreshed tokens are saved. A secret has no such file. */
const context = z.object({ name: z.string(), cluster, user, authProviderFile: text });

/** One context of a kubeconfig: its cluster and its user, with the file's field names and absolute paths. */
export type KubeContext = z.output<typeof context>;
export type ExecSettings = z.output<typeof exec>;

/** What a login has to work with. */
export interface Login {
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** Lends a credential plugin our stderr, and stdin if it is a terminal. Off by default, since stderr may be a log. */
  canPrompt: boolean;
}

export function parseContext(fields: Record<keyof KubeContext, unknown>): KubeContext {
  const { data, error } = context.safeParse(fields);
  if (data) return data;
  const faults = error.issues.map((issue) => {
    const field = issue.path.join('.');
    return issue.code === 'invalid_value' ? `${field} (one of ${issue.values.join(', ')})` : field;
  });
  throw new LogbookError(`the context "${fields.name}" has no valid ${faults.join(' or ')}. Correct the kubeconfig.`);
}

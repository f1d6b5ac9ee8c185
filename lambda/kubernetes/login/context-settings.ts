import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { codeOf, LogbookError } from '../../errors.js';
import type { KubeContext } from './kubeconfig.js';

/** kubectl takes null and the empty string for a field that is not set, and writes them too. */
function optional<T extends z.ZodType>(schema: T): z.ZodType<z.output<T> | undefined> {
  return z.preprocess((value) => (value === null || value === '' ? undefined : value), schema.optional()).optional();
}

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const text = optional(scalar);
const flag = optional(z.unknown().transform((value) => value === true));

const clusterFields = z.object({
  server: z.string(),
  'certificate-authority': text,
  'certificate-authority-data': text,
  'tls-server-name': text,
  'insecure-skip-tls-verify': flag,
  'proxy-url': text,
  'disable-compression': flag,
  extensions: optional(z.array(z.object({ name: text, extension: z.unknown().optional() }))),
});

const execFields = z.object({
  command: z.string().min(1),
  args: optional(z.array(scalar)),
  env: optional(z.array(z.object({ name: z.string().min(1), value: text }))),
  apiVersion: optional(
    z.enum(['v1', 'v1beta1', 'v1alpha1'].map((version) => `client.authentication.k8s.io/${version}`)),
  ),
  interactiveMode: optional(z.enum(['Never', 'IfAvailable', 'Always'])),
  provideClusterInfo: flag,
  installHint: text,
});

const userFields = z.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  as: text,
  'as-uid': text,
  'as-groups': optional(z.array(scalar)),
  'as-user-extra': optional(z.record(z.string(), z.array(scalar))),
  exec: optional(execFields),
  'auth-provider': optional(z.object({ name: z.string(), config: optional(z.record(z.string(), text)) })),
});

const contextFields = z.object({ name: z.string(), authProviderFile: text, cluster: clusterFields, user: userFields });

/** The fields of a context that say how to connect, checked. */
export type ContextSettings = z.output<typeof contextFields>;
export type ExecSettings = z.output<typeof execFields>;

/** What a login has to work with. */
export interface Login {
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  canPrompt: boolean;
}

/** What a login gives. */
export interface Credentials {
  token?: string;
  /** `user:password` */
  basic?: string;
  cert?: Buffer | string;
  key?: Buffer | string;
}

export function parseContext(context: KubeContext): ContextSettings {
  const { data, error } = contextFields.safeParse(context);
  if (error) {
    const faults = error.issues.map((issue) => {
      const field = issue.path.join('.');
      return issue.code === 'invalid_value' ? `${field} (one of ${issue.values.join(', ')})` : field;
    });
    throw new LogbookError(
      `the context "${context.name}" has no valid ${faults.join(' or ')}. Correct the kubeconfig.`,
    );
  }
  return data;
}

/** A certificate or a key, which a kubeconfig gives as base64 or as a path. */
export function readPem(data: string | undefined, path: string | undefined, context: string): Buffer | undefined {
  if (data !== undefined) return Buffer.from(data, 'base64');
  return path === undefined ? undefined : readNeededFile(path, context);
}

export function readNeededFile(path: string, context: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new LogbookError(
      `cannot read ${path} (${codeOf(error)}), which the context "${context}" needs. Correct the path.`,
    );
  }
}

export function readAuthority({ name, cluster }: ContextSettings): Buffer | undefined {
  return readPem(cluster['certificate-authority-data'], cluster['certificate-authority'], name);
}

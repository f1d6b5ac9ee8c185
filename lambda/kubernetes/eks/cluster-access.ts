import { partition } from '@aws-sdk/core/client';
import { Hash } from '@smithy/core/serde';
import { SignatureV4 } from '@smithy/signature-v4';
import type * as z from 'zod';
import type { accessSettings } from '../../collect/settings.js';
import { HttpClient } from '../../http/client.js';
import { chooseProxy } from '../../http/proxy.js';
import { callAws } from '../../stores/aws/call.js';
import { type Connection, connect } from '../login/connection.js';
import { kubectlTls } from '../login/tls.js';

/** With only `cluster`, EKS is asked for the rest. */
type AccessSettings = z.output<typeof accessSettings> & { cluster: string };

export interface Access {
  connection: Connection;
  /** In milliseconds, where EKS told us. */
  eventTtl?: number;
}

const EKS_LOGIN_FIX =
  "Give the function's role an EKS access entry, which needs the authentication mode API or API_AND_CONFIG_MAP.";

/**
 * How the Lambda gets into its cluster. Each run asks afresh, so a warm function follows a token's expiry, a rotated
 * secret and a rebuilt cluster. Only the SDK client that is needed is loaded.
 */
export class ClusterAccess {
  readonly #settings: AccessSettings;
  readonly #identity: () => Promise<AwsIdentity>;
  readonly #env: NodeJS.ProcessEnv;

  constructor(settings: AccessSettings, identity: () => Promise<AwsIdentity>, env: NodeJS.ProcessEnv) {
    this.#settings = settings;
    this.#identity = identity;
    this.#env = env;
  }

  open(signal: AbortSignal): Promise<Access> {
    const { kubeconfigSecret } = this.#settings;
    return kubeconfigSecret === undefined ? this.#throughEks(signal) : this.#throughSecret(kubeconfigSecret, signal);
  }

  async #throughSecret(secret: string, signal: AbortSignal): Promise<Access> {
    const { readSecret } = await import('../../stores/aws/secrets.js');
    const { selectContext } = await import('../login/kubeconfig.js');
    const text = await readSecret(secret, 'Store the kubeconfig in it, or correct the name.', signal);
    const context = selectContext([{ text, source: `the secret ${secret}`, folder: '.' }]);
    const connection = await connect(context, this.#env, signal);
    return { connection: { ...connection, loginFix: `Store a kubeconfig with valid ones in the secret ${secret}.` } };
  }

  async #throughEks(signal: AbortSignal): Promise<Access> {
    const name = this.#settings.eksName ?? this.#settings.cluster;
    const { endpoint, certificateAuthority, eventTtl } = await this.#locate(signal);
    const identity = await callAws({ action: 'signing in', resource: `the cluster ${name}` }, signal, this.#identity);
    const token = await presignEksToken(name, identity, new Date());
    const server = new URL(endpoint);
    const http = new HttpClient(server, {
      proxy: chooseProxy(server, this.#env),
      tls: kubectlTls({ ca: Buffer.from(certificateAuthority, 'base64') }),
      headers: { Authorization: `Bearer ${token}` },
    });
    return { connection: { server, http, secrets: [token], loginFix: EKS_LOGIN_FIX }, eventTtl };
  }

  async #locate(signal: AbortSignal): Promise<{ endpoint: string; certificateAuthority: string; eventTtl?: number }> {
    const { cluster, eksName = cluster, endpoint, certificateAuthority } = this.#settings;
    if (endpoint !== undefined && certificateAuthority !== undefined) return { endpoint, certificateAuthority };
    return (await import('./describe.js')).describeCluster({ name: eksName }, signal);
  }
}

export interface AwsIdentity {
  region: string;
  credentials: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
}

/** A presigned STS GetCallerIdentity URL, which EKS takes for 15 minutes. Making one sends no request. */
export async function presignEksToken(
  cluster: string,
  { region, credentials }: AwsIdentity,
  now: Date,
): Promise<string> {
  const hostname = `sts.${region}.${partition(region).dnsSuffix}`;
  const signer = new SignatureV4({ service: 'sts', region, credentials, sha256: Hash.bind(null, 'sha256') });
  const { query = {} } = await signer.presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: hostname, 'x-k8s-aws-id': cluster },
    },
    { expiresIn: 60, signingDate: now },
  );
  const search = Object.entries(query).map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  return `k8s-aws-v1.${Buffer.from(`https://${hostname}/?${search.join('&')}`).toString('base64url')}`;
}

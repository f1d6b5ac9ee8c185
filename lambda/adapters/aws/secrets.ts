import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { decodeText } from '../../encodings.js';
import type { KubeconfigText } from '../kubernetes/kubeconfig.js';
import { CLIENT_CONFIG, callAws } from './call.js';

/** A secret is served only in its own region, which its ARN names. */
export function createSecretsClient(secret: string): SecretsManagerClient {
  return new SecretsManagerClient({ ...CLIENT_CONFIG, region: /^arn:[^:]+:secretsmanager:([^:]+):/.exec(secret)?.[1] });
}

export async function readKubeconfigSecret(
  client: SecretsManagerClient,
  secret: string,
  signal: AbortSignal,
): Promise<KubeconfigText> {
  const source = `the secret ${secret}`;
  const known = {
    ResourceNotFoundException: `${source} does not exist. Store the kubeconfig in it, or correct the name.`,
  };
  const { SecretString, SecretBinary } = await callAws(
    { action: 'secretsmanager:GetSecretValue', resource: source, known },
    signal,
    () => client.send(new GetSecretValueCommand({ SecretId: secret }), { abortSignal: signal }),
  );
  return { text: SecretString ?? decodeText(SecretBinary ?? new Uint8Array()), source, folder: '.' };
}

import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { decodeText } from '../../encodings.js';
import { CLIENT_CONFIG, callAws, regionOfArn } from './call.js';

/** Each run reads it afresh, so that a rotation takes effect at once. `fix` is the advice for one that does not exist. */
export async function readSecret(secret: string, fix: string, signal: AbortSignal): Promise<string> {
  const client = new SecretsManagerClient({ ...CLIENT_CONFIG, region: regionOfArn(secret) });
  const resource = `the secret ${secret}`;
  const known = { ResourceNotFoundException: `${resource} does not exist. ${fix}` };
  const call = { action: 'secretsmanager:GetSecretValue', resource, known };
  const get = new GetSecretValueCommand({ SecretId: secret });
  try {
    const { SecretString, SecretBinary } = await callAws(call, signal, (options) => client.send(get, options));
    return SecretString ?? decodeText(SecretBinary ?? new Uint8Array(), resource);
  } finally {
    client.destroy();
  }
}

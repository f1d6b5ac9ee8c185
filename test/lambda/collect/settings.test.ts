import { expect, test } from 'vitest';
import { handlerSettings } from '../../../lambda/collect/settings.js';
import { parseVariables } from '../../../lambda/settings.js';

const parse = (more = {}) => {
  const variables = { CLUSTER: 'prod', ARCHIVE: 's3://bucket/a//b/', TABLE: 'table', ...more };
  return parseVariables(
    handlerSettings,
    Object.fromEntries(Object.entries(variables).map(([key, it]) => [`KUBE_LOGBOOK_${key}`, it])),
  );
};
const PEM = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';

test('three variables are enough', () => {
  expect(parse({ MODE: '' })).toEqual({
    cluster: 'prod',
    archive: { bucket: 'bucket', prefix: 'a/b' },
    table: 'table',
    mode: 'list',
    startFrom: 'oldest',
  });
});

test('a certificate authority may be PEM or its base64', () => {
  for (const given of [PEM, btoa(PEM)]) {
    expect(parse({ ENDPOINT: 'https://127.0.0.1', CERTIFICATE_AUTHORITY: given }).certificateAuthority).toBe(btoa(PEM));
  }
});

test.each([
  [{ TABLE: '' }, /KUBE_LOGBOOK_TABLE is missing: it must name a DynamoDB table/],
  [{ TABLE: 'a b' }, /KUBE_LOGBOOK_TABLE must name a DynamoDB table/],
  [{ CLUSTER: '../x' }, /KUBE_LOGBOOK_CLUSTER must be 1 to 100 letters/],
  [{ ARCHIVE: '/tmp' }, /KUBE_LOGBOOK_ARCHIVE must be s3:\/\/bucket/],
  [
    { MODE: 'watch', EVENT_TTL: '60' },
    /KUBE_LOGBOOK_MODE must be list or follow.*KUBE_LOGBOOK_EVENT_TTL must be a duration/,
  ],
  [{ ENDPOINT: 'https://127.0.0.1' }, /KUBE_LOGBOOK_ENDPOINT and KUBE_LOGBOOK_CERTIFICATE_AUTHORITY go together/],
  [
    { ENDPOINT: 'http://127.0.0.1', CERTIFICATE_AUTHORITY: PEM },
    /KUBE_LOGBOOK_ENDPOINT must be the API server's https/,
  ],
  [{ ENDPOINT: 'https://127.0.0.1', CERTIFICATE_AUTHORITY: PEM, KUBECONFIG_SECRET: 's' }, /already names the server/],
  [{ KUBECONFIG_SECRET: 'token: s3cr3t' }, /^(?!.*s3cr3t)KUBE_LOGBOOK_KUBECONFIG_SECRET must be the name or ARN/],
])('%j is refused by name', (variables, message) => expect(() => parse(variables)).toThrow(message));

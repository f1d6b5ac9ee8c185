import { expect, test } from 'vitest';
import { presignEksToken } from '../../../../lambda/kubernetes/eks/cluster-access.js';
import { expectedSignature, urlOfToken } from '../../../support/eks.js';

const credentials = { accessKeyId: 'AKIDEXAMPLE', secretAccessKey: 'secret', sessionToken: 'a+b/c=' };
const presign = (region) => presignEksToken('prod', { region, credentials }, new Date('2026-12-25T00:00:00Z'));

test("the token has the known vector's signature, which the tests' own verifier finds too", async () => {
  const vector = '4a689dc51fefc9a4bc7cee368eab93531771383f88129f3f181d53ba5aa0a37a';
  const token = await presign('us-west-2');
  const url = urlOfToken(token);
  expect(token).toMatch(/^k8s-aws-v1\.[\w-]+$/);
  expect(url.origin).toBe('https://sts.us-west-2.amazonaws.com');
  expect(Object.fromEntries(url.searchParams)).toMatchObject({
    Action: 'GetCallerIdentity',
    'X-Amz-Expires': '60',
    'X-Amz-Security-Token': 'a+b/c=',
    'X-Amz-SignedHeaders': 'host;x-k8s-aws-id',
    'X-Amz-Signature': vector,
  });
  expect(expectedSignature(url, 'prod', 'secret')).toBe(vector);
});

test("it names the STS of the region's partition", async () => {
  expect(urlOfToken(await presign('cn-north-1')).host).toBe('sts.cn-north-1.amazonaws.com.cn');
});

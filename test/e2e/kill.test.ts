// needs: kubernetes minio moto

import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DeleteObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { beforeEach, expect, test } from 'vitest';
import { Dice } from '../simulation/dice.js';
import { cli, cliJson, startCli } from '../support/cli.js';
import { versionsOf } from '../support/events.js';
import { scratchFolder } from '../support/scratch.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { Cluster } from '../support/servers/kubernetes.js';
import { startRelay, strike } from '../support/servers/relay.js';
import { batchKeys, gapsOf, objectsIn, recordsOf } from '../support/stored.js';
import { forSuite } from '../support/suite.js';

const cluster = await forSuite(Cluster.start());
const minio = await forSuite(startMinio());
const moto = await forSuite(startMoto());
const env = { KUBECONFIG: cluster.kubeconfig(), AWS_ENDPOINT_URL: moto.url, AWS_ENDPOINT_URL_S3: minio.url };
beforeEach(() => cluster.clear());

const STORES = {
  async folder() {
    const folder = scratchFolder();
    const put = (key, body) => (body ? writeFileSync(join(folder, key), body) : rmSync(join(folder, key)));
    return { flags: ['--archive', folder], objects: async () => objectsIn(folder), put };
  },
  async bucket() {
    const [Bucket, table] = [await minio.createBucket(), await moto.createTable()];
    const put = (Key, Body) =>
      minio.client.send(Body ? new PutObjectCommand({ Bucket, Key, Body }) : new DeleteObjectCommand({ Bucket, Key }));
    return { flags: ['--archive', `s3://${Bucket}`, '--table', table], objects: () => minio.download(Bucket), put };
  },
};

/** Makes, rewrites and deletes Events until `signal`, and gives every version that it wrote. */
async function churn(dice, signal) {
  const [written, names] = [[], []];
  while (!signal.aborted) {
    const name = dice.chance(0.6) && dice.pick(names);
    if (!name) {
      names.push(`event-${written.length}`);
      written.push(await cluster.create(names.at(-1)));
    } else if (dice.chance(0.7)) written.push(await cluster.rewrite(name, { count: written.length + 2 }));
    else await cluster.remove(names.splice(names.indexOf(name), 1)[0]);
    await sleep(20);
  }
  return written;
}

/** Runs 100 processes, four at a time. Kills are timed by the last survivor's life, so they fall in every step. */
async function runAndKill(args, dice) {
  const outcomes = { killed: 0, finished: 0, errors: [] };
  let [left, lifetime] = [100, undefined];
  const worker = async () => {
    while (left-- > 0) {
      const started = performance.now();
      const { child, done } = startCli(args, { env });
      const delay = lifetime && dice.chance(0.7) && lifetime * (0.5 + dice.next() / 2);
      const timer = delay && setTimeout(() => child.kill('SIGKILL'), delay);
      const { status, stderr } = await done;
      clearTimeout(timer);
      outcomes[status === null ? 'killed' : 'finished'] += 1;
      if (status === 0) lifetime = performance.now() - started;
      else if (status !== null) outcomes.errors.push(stderr);
    }
  };
  await Promise.all([1, 2, 3, 4].map(worker));
  return outcomes;
}

test.each(['list', 'follow'])(
  'a process that is killed between its put and its checkpoint repeats nothing: %s',
  async (mode) => {
    const { flags, objects } = await STORES.bucket();
    const args = ['collect', '--json', '--mode', mode, ...flags];
    await cliJson(args, { env });
    const written = [await cluster.create('before')];
    const isWrite = ({ headers }) => headers['x-amz-target']?.endsWith('PutItem');
    const relay = await startRelay(
      moto,
      strike(isWrite, () => doomed.child.kill('SIGKILL')),
    );
    const doomed = startCli(args, { env: { ...env, AWS_ENDPOINT_URL_DYNAMODB: relay.url } });
    expect((await doomed.done).status).toBeNull();

    // The batch is there, and the checkpoint does not know of it.
    const [{ batches }] = await cliJson(['status', '--json', ...flags], { env });
    expect(batchKeys(await objects())).toHaveLength(batches + 1);

    written.push(await cluster.create('after'));
    await cliJson(args, { env });
    expect(versionsOf(recordsOf(await objects()))).toEqual(versionsOf(written));
    expect(await cliJson(['verify', '--json', ...flags], { env })).toMatchObject([{ ok: true }]);
  },
);

test.each([
  ['follow', 'bucket'],
  ['list', 'folder'],
])(
  '100 overlapping processes, killed at random, store each version once: %s mode, in a %s',
  async (mode, kind) => {
    const { flags, objects, put } = await STORES[kind]();
    const args = ['collect', '--json', '--mode', mode, ...flags];
    await cliJson(args, { env });
    const stop = new AbortController();
    const churning = churn(new Dice(1), stop.signal);
    const outcomes = await runAndKill(args, new Dice(2)).finally(() => stop.abort());
    // A run leaves what came and went after its newest live Event to the next.
    const written = [...(await churning), await cluster.create('last')];
    await cliJson(args, { env });

    expect(outcomes.errors).toEqual([]);
    expect(outcomes.killed).toBeGreaterThan(10);
    const stored = await objects();
    const versions = versionsOf(recordsOf(stored));
    expect([versions, gapsOf(stored)]).toEqual([versionsOf(written), []]);

    const verify = () => cli(['verify', ...flags], { env });
    expect(await verify()).toEqual({
      status: 0,
      stdout: expect.stringMatching(/^prod: ok: .* covered from /),
      stderr: '',
    });
    const key = batchKeys(stored)[2];
    await put(key, Buffer.from(stored.get(key).map((byte, index, all) => (index === all.length - 30 ? ~byte : byte))));
    expect(await verify()).toMatchObject({ status: 1, stderr: expect.stringContaining(`${key} is damaged`) });
    await put(key, undefined);
    expect(await verify()).toMatchObject({ status: 1, stderr: expect.stringContaining(`${key} is missing`) });
  },
  300_000,
);

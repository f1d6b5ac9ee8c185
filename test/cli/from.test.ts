// needs: minio moto
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createProgram } from '../../cli/program.js';
import { S3Archive } from '../../lambda/stores/aws/s3.js';
import { cli, cliJson } from '../support/cli.js';
import { clientsOf, putParameter } from '../support/deploy.js';
import { scopeOf } from '../support/iam.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { startRelay } from '../support/servers/relay.js';
import { writeStory } from '../support/story.js';
import { forSuite } from '../support/suite.js';
import { contextOf, synth } from '../support/template.js';

const [minio, moto] = await Promise.all([forSuite(startMinio()), forSuite(startMoto())]);
const HOME = { account: '123456789012', region: 'us-west-2' };
const bucket = await minio.createBucket();
const names = { 'AWS::S3::Bucket': bucket, 'AWS::DynamoDB::Table': await moto.createTable() };
await writeStory(new S3Archive(minio.client, { bucket, prefix: '' }, new AbortController().signal));

// An archive that prod and sample write to, and in another region the collector of prod.
const fleet = synth({ archive: 'fleet', writers: '123456789012:prod,222222222222:sample' }, names, HOME);
await putParameter(moto, fleet);
const eu = { ...HOME, region: 'eu-west-1' };
await putParameter(moto, synth(contextOf(fleet.output('CollectorFlags')), {}, eu), eu.region);

/** One user's shell, with a home that lasts. */
function shell(more = {}) {
  const env = { HOME: scratchFolder(), AWS_ENDPOINT_URL: moto.url, AWS_ENDPOINT_URL_S3: minio.url, ...more };
  return {
    saved: join(env.HOME, '.config/kube-logbook/default.json'),
    run: (line, changes = {}) => cli(line.split(' '), { env: { ...env, ...changes } }),
    clusters: async (flags = [], changes = {}) =>
      (await cliJson(['status', '--json', ...flags], { env: { ...env, ...changes } })).map(({ cluster }) => cluster),
  };
}

describe('--from', () => {
  test('is on every command that has --archive', () => {
    const having = (flag) =>
      createProgram().commands.filter(({ options }) => options.some(({ long }) => long === flag));
    expect(having('--from').map((it) => it.name())).toEqual(having('--archive').map((it) => it.name()));
  });

  test("gives the first answer from a cluster's name, though its archive is in another region", async () => {
    const { run, clusters } = shell({ AWS_REGION: 'eu-west-1', AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: '' });
    const { status, stdout, stderr } = await run('events --from prod --since 3d --reason BackOff -o json');
    expect([status, new Set(JSON.parse(stdout).map(({ cluster }) => cluster))]).toEqual([0, new Set(['prod'])]);
    expect(stderr).not.toMatch(/Warning:|SDK/);
    expect(await clusters(['--from', 'prod'])).toEqual(['prod']);
  });

  test("an archive's name is all its clusters, a writer's is its own, and a flag wins", async () => {
    const { clusters } = shell();
    const asked = [['fleet'], ['sample'], ['sample', '--cluster', 'prod']].map((flags) =>
      clusters(['--from', ...flags]),
    );
    expect(await Promise.all(asked)).toEqual([expect.arrayContaining(['prod', 'sample']), ['sample'], ['prod']]);
  });

  test("a cluster's name says so if its own stack has writers too", async () => {
    const place = { ...HOME, region: 'ca-central-1' };
    await putParameter(moto, synth({ writers: '222222222222:sample' }, names, place), place.region);
    const { stdout, stderr } = await shell({ AWS_REGION: place.region }).run('events --from prod --since 3d --tail 1');
    expect([stdout, stderr]).toEqual([
      expect.stringContaining('cart'),
      expect.stringMatching(/prod alone.* also has sample/),
    ]);
  });

  test.each([
    ['status --from flet', 1, /nothing named flet is deployed in us-west-2.*Did you mean fleet\?/],
    ['status --from staging', 1, /There is: fleet, prod, sample\. Check AWS_PROFILE and AWS_REGION/],
    ['status --from ../x', 2, /--from must be 1 to 100 letters/],
    ['status --from fleet --archive .', 2, /'--from <name>' cannot be used with option '--archive/],
    ['import - --from fleet', 2, /fleet is an archive of many clusters.*--cluster/],
    ['doctor --from fleet --context x', 2, /Remove --context/],
  ])('%s is refused', async (line, status, message) => {
    expect(await shell().run(line)).toEqual({ status, stdout: '', stderr: expect.stringMatching(message) });
  });

  test('a parameter that is damaged or of a later release is named, and hides no other', async () => {
    const region = 'ap-south-1';
    const good = await putParameter(moto, fleet, region);
    const put = (name, Value) =>
      clientsOf(moto, region).ssm.putParameter({ Name: `/kube-logbook/${name}`, Type: 'String', Value });
    await put('later', '{"format":2}');
    await put('edited', JSON.stringify({ ...good, archive: { ...good.archive, url: '/etc' } }));
    const { run } = shell({ AWS_REGION: region });
    expect(await run('events --from edited')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('/kube-logbook/edited is damaged (archive.url'),
    });
    expect(await run('use')).toEqual({
      status: 0,
      stdout: expect.stringMatching(/\nfleet +123456789012 /),
      stderr: expect.stringMatching(/later has format 2.*Upgrade/),
    });
  });
});

describe('use', () => {
  test('saves the name with its profile and region, which later commands follow in any shell', async () => {
    const keys = [];
    const ssm = await startRelay(moto, ({ headers }) => void keys.push(scopeOf(headers).key));
    const profiles = '[oncall]\naws_access_key_id=AKIDONCALL\naws_secret_access_key=dummy\n';
    const { run, clusters, saved } = shell({
      AWS_SHARED_CREDENTIALS_FILE: scratchFile('credentials', profiles),
      AWS_ENDPOINT_URL_SSM: ssm.url,
      // MinIO knows one key, and moto takes any.
      AWS_ENDPOINT_URL_S3: moto.url,
    });
    await fetch(`${moto.url}/${bucket}`, { method: 'PUT' });
    expect((await run('use prod --profile oncall --region eu-west-1')).stdout).toBe(
      'The default is now prod (account 123456789012, eu-west-1, profile oncall).\n',
    );
    expect(JSON.parse(readFileSync(saved, 'utf8'))).toEqual({ format: 1, name: 'prod', ...eu, profile: 'oncall' });
    expect(
      (await run('import test/fixtures/imports/kubectl.json --from prod', { AWS_REGION: 'eu-west-1' })).status,
    ).toBe(0);
    keys.length = 0;

    const { stdout, stderr } = await run('events --since 2020-01-01 -o json', { AWS_REGION: 'ap-northeast-1' });
    expect(JSON.parse(stdout)[0].cluster).toBe('prod');
    expect(stderr).toMatch(/^Using prod \(account 123456789012, eu-west-1, profile oncall\)\.\n(?!.*SDK)/s);
    expect(keys).toEqual(['AKIDONCALL']);
    expect(await clusters([], { KUBE_LOGBOOK_ARCHIVE: scratchFolder() })).toEqual([]);
  });

  test('shows the default and what is deployed, keeps it after a typo, and forgets it', async () => {
    const { run } = shell();
    await run('use sample');
    expect((await run('use smaple')).stderr).toContain('Did you mean sample?');
    expect(JSON.parse((await run('use --json')).stdout)).toMatchObject({
      default: { name: 'sample', ...HOME },
      deployed: [
        { name: 'fleet', archive: `s3://${bucket}`, workgroup: 'kube-logbook-fleet', writers: ['prod', 'sample'] },
      ],
    });
    await run('use --clear');
    expect(await run('events')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(
        /^No archive was named, and the default one, .*, is empty\. .* pass --from <cluster>/,
      ),
    });
  });

  const save = (text) => {
    const user = shell();
    mkdirSync(join(user.saved, '..'), { recursive: true });
    writeFileSync(user.saved, text);
    return user;
  };
  const savedText = (more) => JSON.stringify({ format: 1, name: 'sample', ...HOME, ...more }, null, 2);

  test('never sends an import to the default, nor stops one for a damaged default', async () => {
    const before = await minio.download(bucket);
    const { status, stderr } = await save(savedText({})).run(
      'import test/fixtures/imports/kubectl.json --cluster mine',
    );
    expect([status, stderr]).toEqual([0, expect.stringContaining('To write to sample, pass --from sample.')]);
    expect(await minio.download(bucket)).toEqual(before);
    expect((await save('{').run('import test/fixtures/imports/kubectl.json --cluster mine')).status).toBe(0);
  });

  test('a default that Windows saved reads like a clean one', async () => {
    const text = Buffer.from(`\ufeff${savedText({}).replaceAll('\n', '\r\n')}`, 'utf16le');
    expect(await save(text).clusters()).toEqual(['sample']);
  });

  test.each([
    [
      savedText({ account: '999999999999' }),
      /default is sample of account 999999999999, and these credentials are of 123456789012/,
    ],
    [savedText({ name: 'gone' }), /nothing named gone is deployed.*Choose another default/],
    ['{"format":', /default\.json is damaged \(it is not JSON\)\. Save it again/],
  ])('%#: a default that cannot work gives no answer from anywhere else', async (text, message) => {
    expect(await save(text).run('status')).toEqual({ status: 1, stdout: '', stderr: expect.stringMatching(message) });
  });
});

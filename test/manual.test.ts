// slow: it synthesizes many stacks
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Stack } from 'aws-cdk-lib';
import { describe, expect, test } from 'vitest';
import { CONTEXT_KEYS } from '../infra/app/context.js';
import { createStack } from '../infra/app/stack.js';
import { EventArchive } from '../infra/index.js';
import { checkRules } from '../lambda/rules/parse.js';
import manifest from '../package.json' with { type: 'json' };
import { blocksOf, COMMANDS, codeIn, defaultsIn, PAGES, rowsOf, textOf } from './support/manual.js';
import { contextOf, deployed, newApp, synth } from './support/template.js';

test('the generated tables are current ("npm run docs" writes them)', () => {
  const current = execFileSync(process.execPath, ['--import=tsx', 'scripts/docs.ts', '--print'], { encoding: 'utf8' });
  expect(textOf('docs/querying.md')).toBe(current);
});

test('every link leads to a file and a heading', () => {
  const anchorsOf = (page) =>
    [...textOf(page).matchAll(/^#+ (.+)/gm)].map(([, it]) =>
      it
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(/\]\(([^)#]*)(?:#([^)]+))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

// The tests below, and those that run the manual, are made from what is found in it.
test.each([
  ['npm scripts', COMMANDS.filter(([, line]) => line.startsWith('npm run')), 5],
  ['cdk commands', COMMANDS.filter(([, line]) => line.startsWith('npx cdk')), 4],
  ['SQL', blocksOf('sql'), 5],
  ['rules', blocksOf('yaml'), 1],
])('its %s are found', (_, found, atLeast) => {
  expect(found.length).toBeGreaterThanOrEqual(atLeast);
});

test('every npm script that it names exists', () => {
  const names = COMMANDS.flatMap(([, line]) => /^npm run (\S+)/.exec(line)?.[1] ?? []);
  expect(Object.keys(manifest.scripts)).toEqual(expect.arrayContaining(names));
});

test.each(COMMANDS.filter(([, line]) => line.startsWith('npx cdk')))('%s: %s synthesizes', (_, line) => {
  const context = contextOf(line);
  const { one, said } = synth(context);
  expect(one('Lambda::Function').Environment.Variables.KUBE_LOGBOOK_CLUSTER).toBe(context.cluster);
  expect(said('warning')).toEqual([]);
});

test.each(blocksOf('yaml'))('the rules in %s are those of the example', (page, text) => {
  expect(checkRules(text, page)).toMatchObject(checkRules(textOf('examples/rules.yaml'), 'the example'));
});

describe('the settings of docs/deploying.md', () => {
  const rows = rowsOf('docs/deploying.md', 'Key', 'Default');

  test('are those that the app takes', () => {
    expect(rows.flatMap(([keys]) => codeIn(keys)).sort()).toEqual(CONTEXT_KEYS.toSorted());
  });

  test('make the same template with their defaults given as with none', () => {
    const defaults = defaultsIn(rows);
    expect(Object.keys(defaults).length).toBeGreaterThanOrEqual(11);
    expect(synth(defaults).template).toEqual(synth().template);
  });
});

describe('a stack with every optional part', () => {
  const routes = { destinations: { out: { type: 'stdout' } }, routes: [{ name: 'all', to: ['out'] }] };
  const network = { vpcId: 'vpc-0123abcd', subnetIds: 'subnet-0123abcd' };
  const created = createStack(newApp({ cluster: 'prod', routes, access: 'none', ...network }));
  const place = { account: '123456789012', region: 'us-west-2' };
  const stack = deployed(created, { 'AWS::S3::Bucket': 'bucket', 'AWS::DynamoDB::Table': 'table' }, place);

  test('prints what the manual says of each output', () => {
    const names = rowsOf('docs/deploying.md', 'The name starts with').flatMap(([cell]) => codeIn(cell));
    expect(Object.fromEntries(names.map((name) => [name, stack.output(name.replace('<name>', 'prod'))]))).toEqual({
      CollectorApplyRbac: 'aws eks update-kubeconfig --region us-west-2 --name prod && kubectl apply -f rbac.yaml',
      'Logbook<name>Doctor': 'AWS_REGION=us-west-2 kube-logbook doctor --from prod',
      CollectorStatus: 'AWS_REGION=us-west-2 kube-logbook status --cluster prod --archive s3://bucket --table table',
      ArchiveAthena: 'workgroup kube-logbook-prod, database kube_logbook_prod',
      ArchiveBucketName: 'bucket',
      ArchiveCollectorFlags:
        '-c archiveBucket=bucket -c archiveTable=arn:aws:dynamodb:us-west-2:123456789012:table/table',
      CollectorRoleToMap: stack.one('Lambda::Function').Role,
      CollectorSecurityGroupToAllow: stack.one('Lambda::Function').VpcConfig.SecurityGroupIds[0],
    });
  });

  test("has Athena's tables with the manual's columns and types", () => {
    const documented = rowsOf('docs/querying.md', 'Column', 'Type').map(([name, type]) => `${codeIn(name)} ${type}`);
    const columns = stack
      .all('Glue::Table')
      .flatMap(({ TableInput }) => [...TableInput.StorageDescriptor.Columns, ...TableInput.PartitionKeys]);
    expect(new Set(columns.map(({ Name, Type }) => `${Name} ${Type}`))).toEqual(new Set([...documented, 'dt string']));
  });

  test("has constructs with the manual's members, whose metrics are the runbook's", () => {
    const [archive, collector, forwarder] = ['Archive', 'Collector', 'Forwarder'].map((id) =>
      created.node.findChild(id),
    );
    const attributes = { bucketName: 'bucket', tableArn: 'arn:aws:dynamodb:us-west-2:123456789012:table/table' };
    const holders = {
      EventArchive: [archive, archive.compactor],
      'EventArchive.fromAttributes': [EventArchive.fromAttributes(new Stack(newApp(), 'Other'), 'Archive', attributes)],
      EventCollector: [collector],
      EventForwarder: [forwarder],
    };
    const metrics = rowsOf('docs/deploying.md', 'Construct').flatMap(([construct, , members]) =>
      codeIn(members).flatMap((member) => {
        const holder = holders[codeIn(construct)[0]].find((it) => member in it);
        expect(holder, `${construct} ${member}`).toBeDefined();
        return member.startsWith('metric') ? holder[member]() : [];
      }),
    );
    const values = { Cluster: 'prod', Archive: 'bucket' };
    const documented = rowsOf('docs/runbook.md', 'From', 'Dimension').flatMap(([, cell, names]) => {
      const [dimension] = codeIn(cell);
      return codeIn(names).map((name) => ['KubeLogbook', name, { [dimension]: values[dimension] }]);
    });
    const actual = metrics.map((it) => [it.namespace, it.metricName, stack.resolve(created.resolve(it.dimensions))]);
    expect(new Set(actual)).toEqual(new Set(documented));
  });
});

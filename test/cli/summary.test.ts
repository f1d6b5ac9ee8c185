// slow: it starts the CLI for each case
import { marked } from 'marked';
import { describe, expect, test } from 'vitest';
import { FolderArchive } from '../../lambda/stores/folder/archive.js';
import { importEvents } from '../support/answers.js';
import { commandsOn } from '../support/archives.js';
import { happened, incident, minute, podOf, told } from '../support/incidents.js';
import { scratchFolder } from '../support/scratch.js';

const RANGE = ['--since', minute(0), '--until', minute(120)];
const clock = (minutes) => minute(minutes).slice(0, 19).replace('T', ' ');

async function commandsWith(events) {
  const folder = scratchFolder();
  await importEvents(new FolderArchive(folder), 'prod', events);
  return commandsOn(folder);
}

const { run, json } = await commandsWith(incident());

test('the table has an entry for each incident, first what is still going on', async () => {
  const { status, stdout } = await run('summary', ...RANGE);
  expect([status, ...stdout.replace(/(?<=\S) {3,}/g, ' | ').split('\n')]).toEqual([
    0,
    `Warnings of prod from ${clock(0)} to ${clock(120)} (UTC)`,
    'Still going on: 1 incident. 67 occurrences in 4 groups: 2 new, 1 worse, 1 usual, against the 6d23h before.',
    '',
    'STATE | STATUS | WORKLOAD | REASON | OBJECTS | COUNT | USUAL | SINCE',
    `ongoing | new | node-b | NodeHasInsufficientMemory | 1 | 1 | 0 | ${clock(88)}`,
    '    NodeHasInsufficientMemory of node-b',
    `  + quiet | worse | shop/cart | Unhealthy | 1 | 21 | <0.1 | ${clock(90)}`,
    `quiet | new | shop/web | BackOff | 1 | 41 | 0 | ${clock(30)}`,
    '    BackOff of web-64c966cf88-x2k8q',
    '    2m before: Deployment/web: Scaled up replica set web-64c966cf88 from 0 to 1',
    'quiet | usual | shop/search | Unhealthy | 1 | 4 | 4 | -',
    '',
  ]);
});

test('the JSON has the range, its gaps and the findings', async () => {
  const summary = await json('summary', ...RANGE, '--baseline', '12h', '--reason', 'Unhealthy');
  expect(Object.keys(summary)).toEqual(['since', 'until', 'coveredUntil', 'gaps', 'warnings', 'findings']);
  expect(summary.findings.map(({ workload, status }) => `${workload} ${status}`)).toEqual(['cart new', 'search usual']);
});

test('the Markdown says what is still going on, and has a timeline in which each change stands before its warning', async () => {
  const { stdout } = await run('summary', ...RANGE, '-o', 'markdown');
  const [broken, timeline, usual, caveats] = marked.lexer(stdout).filter(({ type }) => type === 'list');
  expect(broken.items).toMatchObject([{ text: expect.stringContaining(`on \`node-b\`, ongoing since ${clock(88)}`) }]);
  expect(timeline.items.map(({ text }) => text)).toEqual([
    `${clock(28)}: \`Deployment shop/web\` \`ScalingReplicaSet\` \`Scaled up replica set web-64c966cf88 from 0 to 1\``,
    expect.stringContaining(
      `${clock(30)}: **new**, quiet: \`BackOff\` on \`shop/web\`: 41 times, the last at ${clock(70)}.`,
    ),
    expect.stringMatching(/11:28:00: \*\*new\*\*, ongoing: .* With it: `Unhealthy` on `shop\/cart` \(quiet\)/),
  ]);
  expect(usual.items).toHaveLength(1);
  expect(caveats.raw).toContain('no run has read this cluster');
});

describe('Event text stays text', async () => {
  const hostile = '`` <img src=x onerror=alert(1)> ` [a](https://evil.example) @all\n\n# big | \x1b[2J **b**\\`';
  const events = [
    happened(podOf('web'), hostile, 60, { message: hostile }),
    happened(`Widget/${hostile.replaceAll('/', '')}`, 'Odd', 61),
    told('Deployment/web', 'ScalingReplicaSet', 59, { message: hostile }),
  ];
  const { run } = await commandsWith(events);

  test('in Markdown', async () => {
    const html = marked.parse((await run('summary', ...RANGE, '-o', 'markdown')).stdout);
    expect([...new Set(html.match(/(?<=<)\w+/g))].sort()).toEqual(['code', 'h2', 'h3', 'li', 'p', 'strong', 'ul']);
    expect(html).toContain('onerror');
    expect(html.replace(/<code>.*?<\/code>/g, '')).not.toMatch(/onerror|evil|@all|big/);
  });

  test('in the terminal', async () => {
    const { stdout } = await run('summary', ...RANGE);
    expect(stdout).toContain('\\n\\n# big | \\u001b[2J');
    expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
  });
});

test('a storm fits one screen, says what it leaves out, and --all shows it', async () => {
  const storm = Array.from({ length: 50 }, (_, index) => happened(podOf(`app${index}`), 'FailedMount', 5));
  const lost = [told('Node/node-c', 'NodeNotReady', 99), happened(podOf('zeta'), 'Evicted', 100, { node: 'node-c' })];
  const { run } = await commandsWith([...incident(), ...storm, ...lost]);
  const { stdout } = await run('summary', ...RANGE);
  expect(stdout.split('\n').length).toBeLessThanOrEqual(45);
  expect(stdout).toMatch(/worse +shop\/cart/);
  expect(stdout).toMatch(/^ongoing +new +node-c/m);
  expect(stdout).toContain('Not shown: 45 new, 1 usual. Add --all');
  expect((await run('summary', ...RANGE, '--all')).stdout.match(/ new {2}/g)).toHaveLength(54);
});

test('nothing that is still going on is left out, and one-off warnings do not push an outage down', async () => {
  const stuck = Array.from({ length: 30 }, (_, index) => happened(podOf(`app${index}`), 'FailedMount', 119));
  const oneOffs = Array.from({ length: 9 }, (_, index) => happened(`Ingress/once${index}`, 'Odd', 118));
  const outage = ['bbbbb', 'ccccc'].map((pod) =>
    happened(podOf('search', pod), 'BackOff', 119, { first: 60, count: 800 }),
  );
  const { stdout } = await (await commandsWith([...incident(), ...stuck, ...oneOffs, ...outage])).run(
    'summary',
    ...RANGE,
  );
  expect(stdout.match(/^ongoing +new +\S+/gm)).toHaveLength(41);
  expect(stdout.split('\n')[4]).toMatch(/shop\/search +BackOff +2 +1,600/);
});

test('of many changes, the table shows the start of the rollout and the trouble on a node', async () => {
  const scaled = (time, message) => told('Deployment/web', 'ScalingReplicaSet', time, { message });
  const { run } = await commandsWith([
    scaled(40, 'Scaled up replica set web-old from 3 to 4'),
    told('Node/node-a', 'RebalanceRecommendation', 45),
    scaled(50, 'Scaled up replica set web-new from 0 to 1'),
    scaled(51, 'Scaled down replica set web-old from 4 to 3'),
    happened(podOf('web'), 'BackOff', 60),
  ]);
  expect((await run('summary', ...RANGE)).stdout).toMatch(
    /15m before: Node\/node-a.*\n +10m before: .*web-new from 0 to 1\n +and 2 more changes\n/,
  );
});

test('a burst is shown with its change, in the table and in the timeline', async () => {
  const again = [
    told('Deployment/web', 'ScalingReplicaSet', 108),
    happened(podOf('web'), 'BackOff', 115, { first: 110, count: 9 }),
  ];
  const { run } = await commandsWith([...incident(), ...again]);
  expect((await run('summary', ...RANGE)).stdout).toContain(`2m before a burst at ${clock(110)}: Deployment/web`);
  expect((await run('summary', ...RANGE, '-o', 'markdown')).stdout).toMatch(
    new RegExp(`${clock(108)}: .Deployment shop/web.*\\n- ${clock(110)}: \\*\\*burst\\*\\*: .BackOff`),
  );
});

test('an empty answer names a value that nothing has, and a wrong flag is refused', async () => {
  expect(await run('summary', ...RANGE, '-n', 'shpo')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('No archived warning matches.'),
    stderr: expect.stringContaining('Did you mean shop?'),
  });
  expect(await run('summary', '--baseline', 'week')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--baseline must be a duration'),
  });
});

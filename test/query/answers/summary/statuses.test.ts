// slow: it makes a month of noise
import { describe, expect, test } from 'vitest';
import { FolderArchive } from '../../../../lambda/stores/folder/archive.js';
import { DAY } from '../../../../lambda/time.js';
import { Dice } from '../../../simulation/dice.js';
import { importEvents } from '../../../support/answers.js';
import { compactFolder } from '../../../support/compaction.js';
import { every, happened, minute, noise, podOf, START, TWO_HOURS, told } from '../../../support/incidents.js';
import { openInTest, readerOf } from '../../../support/reader.js';
import { scratchFolder } from '../../../support/scratch.js';

const [HOUR, A_DAY] = [60, 24 * 60];
const MONTH = 29 * A_DAY;

/** The range starts at ten in the morning, so midnight is at -600. */
function monthOfNoise(dice) {
  const chance = (per) =>
    Array.from({ length: (MONTH + A_DAY) / HOUR }, (_, hour) => hour * HOUR - MONTH)
      .filter((time) => dice.chance(per(((time + 600 + MONTH) % A_DAY) / HOUR)))
      .map((time) => time + dice.between(0, 59));
  const kinds = {
    rare: () => chance(() => 1 / (24 * dice.between(1, 4))).map((time) => [time, 1]),
    bursty: () => chance(() => 1 / 18).map((time) => [time, dice.between(3, 40)]),
    nightly: () => {
      const own = dice.between(0, 23);
      return chance((hour) => Number(hour === own)).map((time) => [time, dice.between(15, 30)]);
    },
    office: () => chance((hour) => (hour >= 9 && hour < 17 ? 0.8 : 0.02)).map((time) => [time, dice.between(1, 12)]),
  };
  return Object.entries(kinds).flatMap(([kind, make]) =>
    Array.from({ length: 30 }, (_, index) =>
      make().map(([first, count]) =>
        happened(podOf(`${kind}${index}`), 'Unhealthy', first + count / 6, { first, count }),
      ),
    ).flat(),
  );
}

describe('against a month of rare, bursty, nightly and office-hours noise', async () => {
  const steady = (name) => every(2 * HOUR, [-MONTH, A_DAY], podOf(name), 'Unhealthy');
  const burst = (name, first, last, count) => happened(podOf(name), 'Unhealthy', last, { first, count });
  const archive = scratchFolder();
  await importEvents(new FolderArchive(archive), 'prod', [
    ...monthOfNoise(new Dice(Number(process.env.SEED ?? 1))),
    ...[burst('twentyfold', -MONTH, 0, MONTH / 10), burst('twentyfold', 1, 720, 1440)],
    ...[burst('spike', -MONTH, 720, (MONTH + 720) / 2), burst('spike', 300, 330, 150)],
    ...[...steady('again'), burst('again', -4 * A_DAY, -4 * A_DAY + 180, 1600), burst('again', 10, 100, 800)],
    burst('friday', -3 * A_DAY, 720, 3 * A_DAY),
    ...[-4, -3, -2, -1, 0].map((day) => happened('Job/backup-29471130', 'BackoffLimitExceeded', day * A_DAY + 30)),
  ]);
  const findingsIn = async (from, to) => {
    const reader = await openInTest({ archive, since: new Date(minute(from)), until: new Date(minute(to)) });
    return (await reader.summary()).findings;
  };
  const isNoise = ({ workload }) => /\d$/.test(workload);

  test('what is no noise is flagged, also from rollups', async () => {
    const findings = await findingsIn(0, 720);
    const statuses = findings.filter((it) => !isNoise(it)).map(({ workload, status }) => [workload, status]);
    expect(Object.fromEntries(statuses)).toEqual({
      ...{ twentyfold: 'worse', spike: 'worse', again: 'worse' },
      ...{ friday: 'recent', backup: 'recent' },
    });
    await compactFolder(archive, {}, () => START + 5 * DAY);
    expect(await findingsIn(0, 720)).toEqual(findings);
  }, 120_000);

  test('at most 3% of the groups are flagged', async () => {
    const findings = [];
    for (const range of [
      [0, 120],
      [0, 720],
      [300, 360],
      [840, 960],
      [-600, 840],
    ])
      findings.push(...(await findingsIn(...range)).filter(isNoise));
    expect(findings.length).toBeGreaterThan(200);
    expect(findings.filter(({ status }) => status !== 'usual').length / findings.length).toBeLessThanOrEqual(0.03);
  }, 120_000);
});

test('a new shape of message makes a known warning new, and another address or Pod does not', async () => {
  const probe = (name, time, message) => happened(podOf(name), 'Unhealthy', time, { message });
  const refused = (name, time, host) =>
    probe(name, time, `dial tcp 192.0.2.${host}:80 of ${name}-x2k8q: connection refused`);
  const past = ['web', 'db'].flatMap((name) => [refused(name, -9000, 1), refused(name, -2000, 2)]);
  const events = [
    ...noise(),
    ...past,
    refused('db', 5, 77),
    refused('web', 5, 78),
    probe('web', 9, 'x509: certificate has expired'),
  ];
  const { findings } = await (await readerOf(events, TWO_HOURS)).summary();
  expect(findings.filter(({ workload }) => workload !== 'search')).toMatchObject([
    { workload: 'web', status: 'new', message: 'x509: certificate has expired', began: minute(9) },
    { workload: 'db', status: 'usual' },
  ]);
});

test('probes that failed only as Pods were stopped do not make a failing probe usual, compacted or not', async () => {
  const rollout = (time) => [
    told(podOf('web', 'bbbbb'), 'Killing', time, { message: 'Stopping container app' }),
    happened(podOf('web', 'bbbbb'), 'Unhealthy', time + 0.1, { message: 'refused' }),
  ];
  const archive = scratchFolder();
  const failing = happened(podOf('web'), 'Unhealthy', 5, { message: 'refused' });
  await importEvents(new FolderArchive(archive), 'prod', [
    ...noise(),
    ...[-9000, -6000, -100, 4].flatMap(rollout),
    failing,
  ]);
  for (const prepare of [() => {}, () => compactFolder(archive, {}, () => START + 5 * DAY)]) {
    await prepare();
    const { findings } = await (await openInTest({ archive, ...TWO_HOURS })).summary();
    expect(findings[0]).toMatchObject({ workload: 'web', status: 'new', occurrences: 1 });
  }
});

test('a crash loop after a rollout is neither hidden nor explained by one earlier outage', async () => {
  const outage = (name, first, count) => [
    told(`Deployment/${name}`, 'ScalingReplicaSet', first - 1),
    happened(podOf(name), 'BackOff', first + 8, { first, count }),
  ];
  const past = [...outage('web', -12 * A_DAY, 40), ...outage('db', -A_DAY / 2, 40)];
  const events = [...noise(-20 * A_DAY), ...past, ...['web', 'db'].flatMap((name) => outage(name, 110, 8))];
  const { findings } = await (await readerOf(events, TWO_HOURS)).summary();
  expect(findings.slice(0, 2)).toMatchObject([
    { workload: 'db', status: 'recent', before: [{ time: minute(109) }] },
    { workload: 'web', status: 'worse', before: [{ time: minute(109) }] },
  ]);
});

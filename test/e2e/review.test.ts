// needs: minio moto trino
// The weekly review's saved queries on both engines, and the SQL of the Grafana dashboard on Trino.
import { describe, expect, test } from 'vitest';
import dashboard from '../../examples/grafana-dashboard.json' with { type: 'json' };
import { S3Archive } from '../../lambda/stores/aws/s3.js';
import { DAY, dayOf, HOUR } from '../../lambda/time.js';
import { DASHBOARD } from '../../scripts/grafana.js';
import { commandsOn } from '../support/archives.js';
import { asReviewed, REVIEW, writeReview } from '../support/review.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { createCatalog, startTrino } from '../support/servers/trino.js';
import { at, MIDNIGHT, TODAY } from '../support/story.js';
import { forSuite } from '../support/suite.js';
import { synth } from '../support/template.js';
import { World } from '../support/world.js';

const [minio, moto] = [await forSuite(startMinio()), await forSuite(startMoto())];
const bucket = await minio.createBucket();
const stack = synth({ extraClusters: 'review', firstDay: dayOf(MIDNIGHT - 9 * DAY) }, { 'AWS::S3::Bucket': bucket });
await createCatalog(moto, stack);
const archive = new S3Archive(minio.client, { bucket, prefix: '' }, new AbortController().signal);
await writeReview(archive);
const lagging = new World({ archive, now: MIDNIGHT - 4 * HOUR });
await lagging.run();
lagging.outage(2 * HOUR);
await lagging.run();
// A panel that read this day would fail.
await archive.putIfAbsent(`events/cluster=review/dt=${dayOf(MIDNIGHT - 8 * DAY)}/x.ndjson.gz`, Buffer.from('no gzip'));
const { query } = await forSuite(startTrino(moto, minio, 'kube_logbook_prod'));
const { json } = commandsOn(`s3://${bucket}`, { AWS_ENDPOINT_URL_S3: minio.url });

test.each(Object.entries(REVIEW))('%s is right, and the same on Trino and DuckDB', async (name, expected) => {
  const { QueryString } = stack.all('Athena::NamedQuery').find(({ Name }) => Name === name);
  const rows = await query(QueryString.replaceAll('current_date', `DATE '${TODAY}'`));
  expect(asReviewed(name, rows)).toEqual(expected);
  expect(await json('query', '--name', name, '--since', '2d')).toEqual(rows);
});

/** As the data source expands them, for the three hours before midnight and both clusters. */
function expanded({ rawSQL }) {
  const [from, to] = [at(-180), at(-1)];
  const stamp = (time) => `TIMESTAMP '${time.slice(0, 19).replace('T', ' ')}'`;
  return rawSQL
    .replaceAll("$__rawTimeFrom('yyyy-MM-dd')", `'${from.slice(0, 10)}'`)
    .replaceAll("$__rawTimeTo('yyyy-MM-dd')", `'${to.slice(0, 10)}'`)
    .replaceAll('$__timeFrom()', stamp(from))
    .replaceAll('$__timeTo()', stamp(to))
    .replace(/\$__timeFilter\((\w+)\)/g, `$1 BETWEEN ${stamp(from)} AND ${stamp(to)}`)
    .replace(/\$__timeGroup\((\w+), '1h'\)/g, 'FROM_UNIXTIME(FLOOR(TO_UNIXTIME($1)/3600)*3600)')
    .replaceAll('$cluster', "'prod','review'");
}

describe('the Grafana dashboard', () => {
  const panel = (start) => query(expanded(dashboard.panels.find(({ title }) => title.startsWith(start)).targets[0]));

  test('is what "npm run docs" writes', () => {
    expect(dashboard).toEqual(DASHBOARD);
  });

  test('has panels that read only the days of the range, and show what happened', async () => {
    await expect(query('SELECT count(*) FROM events')).rejects.toThrow();
    expect(await panel('Warnings')).toMatchObject([{ cluster: 'review', warnings: 7 }]);
    expect(await panel('Workloads')).toMatchObject([{ workload: 'a', reason: 'BackOff', warnings: 7 }]);
    expect(asReviewed('disruptions', await panel('Disruptions'))).toEqual(REVIEW.disruptions);
    expect(asReviewed('image-pulls', await panel('Image pulls'))).toEqual(REVIEW['image-pulls']);
    expect(await panel('Gaps')).toMatchObject([{ cluster: 'prod', reason: 'events-expired' }]);
  });

  test('offers the clusters, and marks a rollout but no scaling', async () => {
    expect(await query(expanded(dashboard.templating.list[1].query))).toEqual([{ cluster: 'review' }]);
    const rollouts = await query(expanded(dashboard.annotations.list[0].target));
    expect(rollouts).toEqual([{ time: at(-30), text: 'review/shop/rolled' }]);
  });
});

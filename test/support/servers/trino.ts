import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { CreateDatabaseCommand, CreateTableCommand, GlueClient } from '@aws-sdk/client-glue';
import { program } from '../../../scripts/programs.js';
import { scratchFolder } from '../scratch.js';
import { freePort, startServer } from './process.js';

/** Makes the template's own Glue database and tables in moto. */
export async function createCatalog(moto, stack) {
  const glue = new GlueClient({ endpoint: moto.url });
  await glue.send(new CreateDatabaseCommand(stack.one('Glue::Database')));
  for (const table of stack.all('Glue::Table')) await glue.send(new CreateTableCommand(table));
  return glue;
}

/** The stand-in for Athena: Trino, with moto as its Glue catalog and MinIO as S3. */
export async function startTrino(moto, minio, schema) {
  const [folder, port, bin] = [scratchFolder(), await freePort(), dirname(program('trino-server'))];
  const url = `http://127.0.0.1:${port}`;
  const { AWS_ACCESS_KEY_ID: key, AWS_SECRET_ACCESS_KEY: secret, AWS_REGION: region } = process.env;
  for (const name of ['catalog', 'plugin']) mkdirSync(join(folder, name));
  symlinkSync(join(bin, '../opt/trino-server/plugin/hive'), join(folder, 'plugin/hive'));
  const files = {
    'jvm.config': [
      ...['-Xmx1G', '-Duser.timezone=UTC', '-Djdk.attach.allowAttachSelf=true'],
      // It lives for a minute or two, and starting is much of that.
      ...[
        '-XX:TieredStopAtLevel=1',
        '-XX:+UseSerialGC',
        '-XX:+UnlockDiagnosticVMOptions',
        '-XX:-BytecodeVerificationRemote',
      ],
    ],
    'node.properties': ['node.environment=test', 'node.bind-ip=127.0.0.1', 'node.internal-address=127.0.0.1'],
    'config.properties': [
      `http-server.http.port=${port}`,
      `discovery.uri=${url}`,
      `plugin.dir=${folder}/plugin`,
      `catalog.config-dir=${folder}/catalog`,
    ],
    'catalog/awsdatacatalog.properties': [
      'connector.name=hive',
      'hive.metastore=glue',
      'hive.security=allow-all',
      `hive.metastore.glue.endpoint-url=${moto.url}`,
      `hive.metastore.glue.region=${region}`,
      `hive.metastore.glue.aws-access-key=${key}`,
      `hive.metastore.glue.aws-secret-key=${secret}`,
      `hive.s3.endpoint=${minio.url}`,
      `hive.s3.aws-access-key=${key}`,
      `hive.s3.aws-secret-key=${secret}`,
      'hive.s3.path-style-access=true',
      'hive.partition-projection-enabled=true',
      'hive.table-statistics-enabled=false',
      'hive.ignore-absent-partitions=true',
      // Else it opens some objects before it knows which days a join needs, and which is a matter of timing.
      'hive.dynamic-filtering.wait-timeout=1m',
    ],
  };
  for (const [name, lines] of Object.entries(files)) writeFileSync(join(folder, name), `${lines.join('\n')}\n`);

  /** Rows as objects, with times as the records spell them. */
  async function query(sql) {
    const headers = {
      'X-Trino-User': 'test',
      'X-Trino-Catalog': 'awsdatacatalog',
      'X-Trino-Schema': schema,
      'X-Trino-Time-Zone': 'UTC',
    };
    const rows = [];
    let page = await (await fetch(`${url}/v1/statement`, { method: 'POST', headers, body: sql })).json();
    for (; ; page = await (await fetch(page.nextUri, { headers })).json()) {
      if (page.error) throw new Error(`${page.error.message}\n${page.error.failureInfo?.stack.slice(0, 5).join('\n')}`);
      for (const values of page.data ?? []) {
        const cell = ({ type }, value) =>
          value && type.startsWith('timestamp') ? `${value.replace(' ', 'T')}Z` : value;
        rows.push(Object.fromEntries(page.columns.map((column, index) => [column.name, cell(column, values[index])])));
      }
      if (!page.nextUri) return rows;
    }
  }

  const { stop } = await startServer('trino-server', ['run', `--etc-dir=${folder}`, `--data-dir=${folder}/data`], {
    env: { PATH: bin + delimiter + process.env.PATH },
    // A query that comes too early is refused, at a cost that slows the start.
    isReady: async () =>
      !(await (await fetch(`${url}/v1/info`)).json()).starting && (await query('SELECT count(*) FROM gaps')).length > 0,
  });
  return { url, query, stop };
}

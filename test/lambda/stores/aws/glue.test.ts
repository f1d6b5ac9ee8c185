// needs: moto
import { GetTableCommand, GlueClient } from '@aws-sdk/client-glue';
import { describe } from 'vitest';
import { GlueCatalog } from '../../../../lambda/stores/aws/glue.js';
import { catalogContract } from '../../../contract/catalog.js';
import { MemoryCatalog } from '../../../support/fakes/days.js';
import { startMoto } from '../../../support/servers/aws.js';
import { answer, startRelay } from '../../../support/servers/relay.js';
import { createCatalog } from '../../../support/servers/trino.js';
import { forSuite } from '../../../support/suite.js';
import { synth } from '../../../support/template.js';

const moto = await forSuite(startMoto());
const stack = synth();

/** moto pays no heed to an update's VersionId. Glue refuses a stale one so. */
const checkVersions = (glue) => async (exchange) => {
  if (!exchange.headers['x-amz-target'].endsWith('UpdateTable')) return false;
  const { DatabaseName, TableInput, VersionId } = JSON.parse(exchange.body);
  const { Table } = await glue.send(new GetTableCommand({ DatabaseName, Name: TableInput.Name }));
  if (VersionId === undefined || VersionId === Table.VersionId) return false;
  answer(400, '{"__type":"ConcurrentModificationException"}')(exchange);
  return true;
};

describe('on moto', () =>
  catalogContract(async () => {
    await fetch(`${moto.url}/moto-api/reset`, { method: 'POST' });
    const relay = await startRelay(moto, checkVersions(await createCatalog(moto, stack)));
    return new GlueCatalog(new GlueClient({ endpoint: relay.url }), 'kube_logbook_prod', new AbortController().signal);
  }));

describe('the fake', () =>
  catalogContract(() => new MemoryCatalog(stack.all('Glue::Table').map((it) => it.TableInput))));

// needs: kubernetes

import { compactionContract, sourceContract } from '../../contract/source.js';
import { Cluster } from '../../support/servers/kubernetes.js';
import { sourceFor } from '../../support/source.js';
import { forSuite } from '../../support/suite.js';

const cluster = await forSuite(Cluster.start());

async function open() {
  await cluster.clear();
  return { source: await sourceFor(cluster.kubeconfigText()), cluster };
}
sourceContract(open);
compactionContract(open);

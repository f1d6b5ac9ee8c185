import { onTestFinished } from 'vitest';
import { connect } from '../../lambda/kubernetes/login/connection.js';
import { selectContext } from '../../lambda/kubernetes/login/kubeconfig.js';
import { KubernetesSource } from '../../lambda/kubernetes/source.js';

/** A connection for one test. */
export async function connectionFor(kubeconfigText) {
  const context = selectContext([{ text: kubeconfigText, source: 'kubeconfig', folder: '.' }]);
  const connection = await connect(context, {}, new AbortController().signal);
  onTestFinished(() => connection.http.close());
  return connection;
}

/** The real adapter for one test, with small pages and short pauses. */
export async function sourceFor(kubeconfigText, limits = {}) {
  return new KubernetesSource(await connectionFor(kubeconfigText), new AbortController().signal, {
    pageSize: 2,
    backoffMs: 2,
    ...limits,
  });
}

/** A whole list: its Events, and the failure that ended it or the kind `complete`. */
export async function listAll(source, request = {}, afterPage = async () => {}) {
  const found = { kind: 'complete', events: [], older: 0 };
  for await (const page of source.list(request)) {
    if (page.kind !== 'page') return { ...found, ...page };
    found.events.push(...page.events);
    found.older += page.older;
    found.revision = page.revision;
    await afterPage();
  }
  return found;
}

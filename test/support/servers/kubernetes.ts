import { execFileSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { program } from '../../../scripts/programs.js';
import { anEvent } from '../events.js';
import { scratchFile, scratchFolder } from '../scratch.js';
import { freePort, startServer, waitFor } from './process.js';

/** `collector` has what rbac.yaml grants, and `nobody` has no rights. */
export const TOKENS = {
  admin: 'admin-s3cr3t-token',
  collector: 'collector-s3cr3t-token',
  nobody: 'nobody-s3cr3t-token',
};

/** A real etcd and kube-apiserver on loopback. */
export class Cluster {
  folder = scratchFolder();
  agent = new https.Agent({ keepAlive: true, maxSockets: 16 });
  servers = [];

  static async start(flags = []) {
    const cluster = Object.assign(new Cluster(), { flags, port: await freePort() });
    cluster.url = `https://127.0.0.1:${cluster.port}`;
    cluster.etcdUrl = `http://127.0.0.1:${await freePort()}`;
    cluster.peerUrl = `http://127.0.0.1:${await freePort()}`;
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    writeFileSync(cluster.path('sa.key'), privateKey.export({ type: 'pkcs1', format: 'pem' }));
    const { admin, collector, nobody } = TOKENS;
    const users = [`${admin},admin,1,system:masters`, `${collector},collector,2,kube-logbook`, `${nobody},nobody,3`];
    writeFileSync(cluster.path('tokens.csv'), `${users.join('\n')}\n`);
    await cluster.boot();
    return cluster;
  }

  path(name) {
    return join(this.folder, name);
  }

  get ca() {
    return readFileSync(this.path('apiserver.crt'));
  }

  get peerFlags() {
    return [`--initial-advertise-peer-urls=${this.peerUrl}`, `--initial-cluster=default=${this.peerUrl}`];
  }

  async boot() {
    const etcd = [
      `--data-dir=${this.path('etcd')}`,
      `--listen-client-urls=${this.etcdUrl}`,
      `--advertise-client-urls=${this.etcdUrl}`,
      `--listen-peer-urls=${this.peerUrl}`,
      '--unsafe-no-fsync',
      ...this.peerFlags,
    ];
    this.servers.push(
      await startServer('etcd', etcd, { isReady: async () => (await fetch(`${this.etcdUrl}/health`)).ok }),
    );
    const apiserver = [
      `--etcd-servers=${this.etcdUrl}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      `--secure-port=${this.port}`,
      '--endpoint-reconciler-type=none',
      `--token-auth-file=${this.path('tokens.csv')}`,
      '--authorization-mode=RBAC',
      `--cert-dir=${this.folder}`,
      `--service-account-key-file=${this.path('sa.key')}`,
      `--service-account-signing-key-file=${this.path('sa.key')}`,
      '--service-account-issuer=https://127.0.0.1',
      '--service-cluster-ip-range=10.96.0.0/24',
      '--etcd-compaction-interval=0',
      ...this.flags,
    ];
    const isReady = async () =>
      this.request('GET', '/readyz').then(() => this.request('GET', '/api/v1/namespaces/default'));
    this.servers.push(await startServer('kube-apiserver', apiserver, { isReady }));
    this.kubectl('apply', '--validate=false', '-f', 'rbac.yaml');
    await this.createNamespace('shop');
    await waitFor('RBAC', () =>
      this.request('GET', '/api/v1/events?limit=1', undefined, TOKENS.collector).catch(() => false),
    );
  }

  async startControllers(managerFlags = []) {
    const kubeconfig = this.kubeconfig({ token: TOKENS.admin });
    const flags = ['--leader-elect=false', '--secure-port=0'];
    // A retry writes one more Event for its Pod, so with the usual backoff of a second their number would be a race.
    const scheduling = {
      apiVersion: 'kubescheduler.config.k8s.io/v1',
      kind: 'KubeSchedulerConfiguration',
      clientConnection: { kubeconfig },
      podInitialBackoffSeconds: 3600,
      podMaxBackoffSeconds: 3600,
    };
    const signing = `--service-account-private-key-file=${this.path('sa.key')}`;
    const started = [
      await startServer('kube-controller-manager', [...flags, `--kubeconfig=${kubeconfig}`, signing, ...managerFlags]),
      await startServer('kube-scheduler', [
        ...flags,
        `--config=${scratchFile('scheduler', JSON.stringify(scheduling))}`,
      ]),
    ];
    this.servers.push(...started);
    return { stop: () => Promise.all(started.map((server) => server.stop())) };
  }

  async stop() {
    for (const server of this.servers.splice(0).reverse()) await server.stop();
    this.agent.destroy();
  }

  /** Starts again at the same address: from an etcd snapshot, or with none as a new cluster. */
  async rebuild(snapshot?) {
    await this.stop();
    rmSync(this.path('etcd'), { recursive: true });
    if (snapshot) this.etcdctl('snapshot', 'restore', snapshot, `--data-dir=${this.path('etcd')}`, ...this.peerFlags);
    await this.boot();
  }

  request(method, path, body?, token = TOKENS.admin) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const headers = { Authorization: `Bearer ${token}`, 'Content-Type': type };
    this.trusted ??= this.ca;
    return new Promise((resolve, reject) => {
      const request = https.request(this.url + path, { method, headers, ca: this.trusted, agent: this.agent });
      request.on('error', reject).end(body && JSON.stringify(body));
      request.on('response', async (response) => {
        const reply = await text(response).catch(String);
        if (response.statusCode < 300) resolve(reply.startsWith('{') ? JSON.parse(reply) : reply);
        else reject(new Error(`${method} ${path}: ${response.statusCode} ${reply.slice(0, 300)}`));
      });
    });
  }

  kubeconfigText(user = { token: TOKENS.collector }, cluster = {}) {
    const server = { server: this.url, 'certificate-authority-data': this.ca.toString('base64'), ...cluster };
    return JSON.stringify({
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'prod',
      contexts: [{ name: 'prod', context: { cluster: 'prod', user: 'me' } }],
      clusters: [{ name: 'prod', cluster: server }],
      users: [{ name: 'me', user }],
    });
  }

  kubeconfig(user?, cluster?) {
    return scratchFile('kubeconfig', this.kubeconfigText(user, cluster));
  }

  kubectl(...args) {
    const flags = [`--kubeconfig=${this.kubeconfig({ token: TOKENS.admin })}`, `--cache-dir=${this.path('cache')}`];
    return execFileSync(program('kubectl'), [...flags, ...args], { encoding: 'utf8', stdio: 'pipe' });
  }

  etcdctl(...args) {
    return execFileSync(program('etcdctl'), [`--endpoints=${this.etcdUrl}`, ...args], { stdio: 'pipe' });
  }

  createNamespace(name) {
    return this.request('POST', '/api/v1/namespaces', { metadata: { name } }).catch((error) => {
      if (!error.message.includes('AlreadyExists')) throw error;
    });
  }

  post(event) {
    return this.request('POST', `/api/v1/namespaces/${event.metadata.namespace}/events`, event);
  }

  create(name, fields = {}) {
    return this.post(anEvent(name, fields));
  }

  rewrite(name, fields) {
    return this.request('PATCH', `/api/v1/namespaces/shop/events/${name}`, fields);
  }

  remove(name) {
    return this.request('DELETE', `/api/v1/namespaces/shop/events/${name}`);
  }

  /** Moves the revision with a write that is no Event. */
  touch() {
    return this.request('POST', '/api/v1/namespaces/shop/configmaps', { metadata: { generateName: 'touch-' } });
  }

  async live() {
    return (await this.request('GET', '/api/v1/events')).items;
  }

  async compact() {
    this.etcdctl('compact', '--physical', (await this.touch()).metadata.resourceVersion);
  }

  async clear() {
    for (const namespace of new Set((await this.live()).map(({ metadata }) => metadata.namespace))) {
      await this.request('DELETE', `/api/v1/namespaces/${namespace}/events`);
    }
  }
}

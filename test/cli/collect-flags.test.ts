import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connectToCluster } from '../../cli/collect-flags.js';
import { MINUTE } from '../../lambda/time.js';
import { listen } from '../support/servers/process.js';

test('a plugin that hangs is given up after two minutes', async () => {
  const server = createServer((socket) => socket.resume());
  const { url, stop } = await listen(server);
  onTestFinished(stop);
  const args = ['-e', `require('node:net').connect(${new URL(url).port}, '127.0.0.1')`];
  const exec = { apiVersion: 'client.authentication.k8s.io/v1beta1', command: process.execPath, args };
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const context = { name: 'prod', cluster: { server: url }, user: { exec } };
  const connecting = connectToCluster(context, new AbortController().signal);
  await once(server, 'connection');
  vi.advanceTimersByTime(2 * MINUTE);
  await expect(connecting).rejects.toThrow(/credential plugin .* did not finish in time/);
});

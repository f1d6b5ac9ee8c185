import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { program } from '../../../scripts/programs.js';

const running = new Set();
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
});

/** A port below the range that outgoing connections draw from, so that nothing takes it before its server does. */
export async function freePort() {
  for (;;) {
    const port = 15_000 + Math.floor(Math.random() * 15_000);
    const server = createServer().listen(port, '127.0.0.1');
    if (await once(server, 'listening').catch(() => false)) {
      await once(server.close(), 'close');
      return port;
    }
  }
}

export async function waitFor(what, check, timeoutMs = 90_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(100)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`timed out waiting for ${what}`);
}

export async function startServer(name, args, { env = {}, isReady = async () => true } = {}) {
  const child = spawn(program(name), args, { env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  running.add(child);
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (data) => {
      output = (output + data).slice(-4000);
    });
  const exited = once(child, 'exit').then(() => running.delete(child));
  const stop = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  try {
    const isUp = () => {
      if (!running.has(child)) throw new Error('it exited');
      return isReady().catch(() => false);
    };
    await waitFor(name, isUp, 200_000);
  } catch (error) {
    await stop();
    throw new Error(`${name} did not start: ${error.message}\n${output}`);
  }
  return { pid: child.pid, stop };
}

/** Listens on loopback, and drops its connections when it is stopped. */
export async function listen(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => {
    for (const socket of sockets) socket.destroy();
    server.close();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, stop };
}

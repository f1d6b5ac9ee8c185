import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { pipeline } from 'node:stream';
import tls from 'node:tls';
import { onTestFinished } from 'vitest';
import { listen } from './process.js';

const join = (one, other) => pipeline(one, other, one, () => {});

async function listenForTest(server, scheme) {
  const { url, stop } = await listen(server);
  onTestFinished(stop);
  return { url: url.replace('http', scheme), port: Number(new URL(url).port) };
}

/** The cluster's API server, behind another certificate. */
export function startFront(cluster, { cert, key }) {
  const forward = (socket) => join(socket, tls.connect({ host: '127.0.0.1', port: cluster.port, ca: cluster.ca }));
  return listenForTest(tls.createServer({ cert, key }, forward), 'https');
}

/** Leads every tunnel to one port on loopback, and keeps in `targets` where each was asked to go. */
export async function startProxy(scheme, port, { login = undefined, certificate = undefined } = {}) {
  const targets = [];
  const tunnel = (socket, target) => {
    targets.push(target);
    join(socket, net.connect(port, '127.0.0.1'));
  };
  const server = scheme === 'socks5' ? socksServer(login, tunnel) : connectServer(login, tunnel, certificate);
  return { ...(await listenForTest(server, scheme)), targets };
}

function connectServer(login, tunnel, certificate) {
  const server = certificate ? https.createServer(certificate) : http.createServer();
  return server.on('connect', ({ url, headers }, socket) => {
    socket.on('error', () => {});
    if (login && headers['proxy-authorization'] !== `Basic ${btoa(login)}`) {
      socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
      return;
    }
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    tunnel(socket, url);
  });
}

/** RFC 1928 and 1929. A client waits for each answer, so each message comes by itself. */
function socksServer(login, tunnel) {
  const serve = async (socket) => {
    const next = async () => (await once(socket, 'data'))[0];
    await next();
    socket.write(Buffer.from([5, login ? 2 : 0]));
    if (login) {
      const message = await next();
      const userEnd = 2 + message[1];
      const isRight = `${message.subarray(2, userEnd)}:${message.subarray(userEnd + 1)}` === login;
      socket.write(Buffer.from([1, isRight ? 0 : 1]));
      if (!isRight) return socket.end();
    }
    const request = await next();
    socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    tunnel(socket, `${socksHost(request[3], request.subarray(4, -2))}:${request.readUInt16BE(request.length - 2)}`);
  };
  return net.createServer((socket) => serve(socket.on('error', () => {})).catch(() => socket.destroy()));
}

function socksHost(type, bytes) {
  if (type === 1) return bytes.join('.');
  if (type === 3) return bytes.subarray(1).toString();
  return new URL(`http://[${bytes.toString('hex').match(/..../g).join(':')}]`).hostname;
}

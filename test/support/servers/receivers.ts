// Stand-ins for the services that cannot be run here. Each refuses what its service's documentation says that it refuses.
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { Webhook } from 'standardwebhooks';
import { onTestFinished } from 'vitest';
import { listen } from './process.js';

/** `judge` gives the status and the body of the reply, and puts what it accepts in `taken`. */
async function startReceiver(path, judge) {
  const taken = [];
  const server = http.createServer(async (request, response) => {
    const bytes = await buffer(request);
    const { headers } = request;
    const text = (headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes).toString();
    const isFound = request.method === 'POST' && request.url === path;
    const [status, body = '', own = {}] = isFound
      ? judge({ text, headers }, taken)
      : [404, `no route for ${request.url}`];
    response.writeHead(status, own).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  const { url, stop } = await listen(server);
  onTestFinished(stop);
  return { base: url, url: url + path, port: Number(new URL(url).port), taken };
}

export function startSlack() {
  let lastAt = Number.NEGATIVE_INFINITY;
  return startReceiver('/services/T0/B0/s3cr3t', ({ text }, taken) => {
    if (performance.now() - lastAt < 900) return [429, 'rate_limited', { 'Retry-After': '30' }];
    const message = JSON.parse(text);
    const { blocks = [] } = message;
    const isSound = (block) =>
      block.type === 'rich_text' || (block.text.text.length >= 1 && block.text.text.length <= 3000);
    if (!message.text) return [400, 'no_text'];
    if (blocks.length > 50 || !blocks.every(isSound)) return [400, 'invalid_blocks'];
    lastAt = performance.now();
    taken.push(message);
    return [200, 'ok'];
  });
}

/** A workflow answers 202 to any JSON. Here what it would then fail to post is refused. */
export function startTeams() {
  return startReceiver('/workflows/s3cr3t/invoke', ({ text, headers }, taken) => {
    if (headers.authorization) return [401];
    const { type, attachments: [{ contentType, contentUrl, content } = {}] = [] } = JSON.parse(text);
    const isCard = contentType === 'application/vnd.microsoft.card.adaptive' && contentUrl === null;
    if (type !== 'message' || !isCard || content?.type !== 'AdaptiveCard') return [400];
    if (Buffer.byteLength(text) > 28_000) return [413];
    taken.push(content);
    return [202];
  });
}

export const ROUTING_KEY = 's3cr3t0123456789abcdef0123456789';

export function startPagerDuty() {
  return startReceiver('/v2/enqueue', ({ text }, taken) => {
    const event = JSON.parse(text);
    const { routing_key, event_action, dedup_key, payload = {} } = event;
    if (routing_key !== ROUTING_KEY) return [400, 'Invalid routing key'];
    const hasPayload =
      payload.summary?.length <= 1024 &&
      payload.source &&
      ['critical', 'error', 'warning', 'info'].includes(payload.severity);
    const isSound =
      dedup_key.length <= 255 && (event_action === 'resolve' || (event_action === 'trigger' && hasPayload));
    if (!isSound || Buffer.byteLength(text) > 512_000) return [400, { status: 'invalid event' }];
    taken.push(event);
    return [202, { status: 'success', dedup_key }];
  });
}

const attributesOf = (list) =>
  Object.fromEntries(list.map(({ key, value }) => [key, value.stringValue ?? BigInt(value.intValue)]));

const INDEX_LABELS = ['service.name', 'service.namespace', 'k8s.cluster.name', 'k8s.namespace.name', 'k8s.pod.name'];

function lokiFault({ time, body, metadata }, newest = 0) {
  if (time < Date.now() - 7 * 86_400_000) return 'timestamp too old';
  if (time > Date.now() + 600_000) return 'timestamp too new';
  if (Buffer.byteLength(body) > 256 * 1024) return 'max entry size exceeded';
  if (metadata.length > 128) return 'too many structured metadata labels';
  if (Buffer.byteLength(metadata.flat().join('')) > 64 * 1024) return 'structured metadata too large';
  return time < newest - 3_600_000 ? 'entry too far behind' : undefined;
}

/**
 * The OTLP endpoint of Loki before 3.7, with its default limits. It stores the valid lines of a request that it answers
 * with 400, and silently drops a line whose stream has one of the same time and text.
 */
export function startLoki() {
  const newest = new Map();
  const stored = new Set();
  return startReceiver('/otlp/v1/logs', ({ text, headers }, taken) => {
    if (!headers['x-scope-orgid']) return [401, 'no org id'];
    if (headers['content-type'] !== 'application/json') return [400, 'content type is not supported'];
    if (Buffer.byteLength(text) > 4 * 1024 * 1024) return [413];
    const faults = [];
    for (const { resource, scopeLogs } of JSON.parse(text).resourceLogs) {
      const own = attributesOf(resource.attributes);
      const stream = INDEX_LABELS.map((it) => own[it]).join();
      const unindexed = Object.entries(own).filter(([key]) => !INDEX_LABELS.includes(key));
      for (const { timeUnixNano, ...rest } of scopeLogs.flatMap(({ logRecords }) => logRecords)) {
        const time = Number(BigInt(timeUnixNano) / 1_000_000n);
        const [body, attributes] = [rest.body.stringValue, attributesOf(rest.attributes)];
        const fault = lokiFault(
          { time, body, metadata: [...unindexed, ...Object.entries(attributes)] },
          newest.get(stream),
        );
        const identity = JSON.stringify([stream, timeUnixNano, body]);
        if (fault) faults.push(fault);
        else if (!stored.has(identity)) {
          stored.add(identity);
          newest.set(stream, Math.max(time, newest.get(stream) ?? 0));
          taken.push({ ...rest, time, body, resource: own, attributes });
        }
      }
    }
    return faults.length > 0 ? [400, faults.join()] : [204];
  });
}

export const SIGNING_SECRET = `whsec_${Buffer.from('s3cr3t'.repeat(5)).toString('base64')}`;

/** The reference verifier decides, behind the limit of 100 kB that Express has by default. */
export function startWebhook() {
  return startReceiver('/hook/s3cr3t', ({ text, headers }, taken) => {
    if (Buffer.byteLength(text) > 100 * 1024) return [413];
    try {
      taken.push({ ...new Webhook(SIGNING_SECRET).verify(text, headers), id: headers['webhook-id'] });
      return [204];
    } catch (error) {
      return [400, error.message];
    }
  });
}

/** Answers each request with what `replyTo` makes of its JSON. */
export const startJudging = (replyTo) =>
  startReceiver('/s3cr3t', ({ text }, taken) => replyTo(JSON.parse(text), taken));

/** Answers each request with the next of `replies`, and then with the last. */
export const startScripted = (...replies) =>
  startReceiver('/s3cr3t', (request, taken) => replies[Math.min(taken.push(request), replies.length) - 1]);

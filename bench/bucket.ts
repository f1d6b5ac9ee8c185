// MinIO as a bucket that is some way off.

import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { S3Archive } from '../lambda/stores/aws/s3.js';
import { program } from '../scripts/programs.js';
import { BIN } from '../test/support/cli.js';
import { scratchFolder } from '../test/support/scratch.js';
import { startMinio } from '../test/support/servers/aws.js';
import { listen } from '../test/support/servers/process.js';
import '../test/support/setup.js';
import { releasedCommand } from './baselines/release.js';
import { type Figures, timeProcess } from './measure.js';

export const BUCKET = 'bench';
/** Where the last release has a copy of the log, and day files of its own. */
export const RELEASED = 'released/';
const LATENCY_MS = 20;

export type Bucket = Awaited<ReturnType<typeof startBucket>>;

/** `url` adds the latency, and counts requests. */
export async function startBucket(folder?: string) {
  const minio = await startMinio(folder);
  await minio.createBucket(BUCKET).catch(() => {});
  const state = { requests: 0 };
  const agent = new http.Agent({ keepAlive: true });
  const server = http.createServer(async (request, response) => {
    state.requests += 1;
    await sleep(LATENCY_MS);
    const { method, headers } = request;
    const upstream = http.request(minio.url + request.url, { method, headers, agent }, (reply) => {
      reply.pipe(response.writeHead(reply.statusCode as number, reply.headers));
    });
    request.pipe(upstream.on('error', () => response.destroy()));
  });
  const relay = await listen(server);

  /** The CLI, or that of the last release, with an empty cache. */
  async function command(
    args: string[],
    check: (stdout: string) => boolean,
    { isReleased = false } = {},
  ): Promise<Figures> {
    const [bin, prefix] = isReleased ? [releasedCommand(), RELEASED] : [BIN, ''];
    state.requests = 0;
    const env = { AWS_ENDPOINT_URL_S3: relay.url, XDG_CACHE_HOME: scratchFolder() };
    const figures = await timeProcess(
      [program('node'), bin, ...args, '--archive', `s3://${BUCKET}/${prefix}`],
      check,
      env,
    );
    return { ...figures, requests: state.requests };
  }

  const ports = [minio.client, { bucket: BUCKET, prefix: '' }, new AbortController().signal] as const;
  const stop = async (): Promise<void> => {
    relay.stop();
    await minio.stop();
  };
  return { url: relay.url, ports, archive: new S3Archive(...ports), command, stop };
}

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';
import { LogbookError } from '../../lambda/errors.js';
import { asFlag, duration, type Fields, parseSettings } from '../../lambda/settings.js';
import { athenaSetting } from '../../lambda/stores/open.js';
import { cut } from '../../lambda/text.js';
import { formatDuration, SECOND } from '../../lambda/time.js';
import manifest from '../../package.json' with { type: 'json' };
import { archiveFlags } from '../flags.js';
import type { Call } from '../mcp/answers.js';
import { INSTRUCTIONS, TOOLS, type ToolName, UNTRUSTED } from '../mcp/tools.js';
import type { Reply } from '../mcp/worker.js';

const MEMORY_RULE = 'must be a whole number, 256 or more';
const MAX_ERROR = 2000;

const mcpFlags = archiveFlags.omit({ json: true }).extend({
  athena: athenaSetting.optional(),
  // Clients give up after a minute.
  timeout: duration.default(50 * SECOND),
  memoryMb: z.coerce.number(MEMORY_RULE).int(MEMORY_RULE).min(256, MEMORY_RULE).default(1024),
});

export async function run(options: Record<string, unknown>): Promise<number> {
  const { timeout, memoryMb, ...where } = parseSettings(mcpFlags, options, asFlag);

  async function answer(tool: ToolName, args: Fields, cancelled: AbortSignal): Promise<Fields> {
    if (where.cluster !== undefined && (args.cluster ?? where.cluster) !== where.cluster)
      throw new LogbookError(`this server has only the cluster ${where.cluster}.`);
    const reply = await inWorker({ tool, options: { ...where, ...args }, memoryMb }, cancelled, timeout);
    if ('result' in reply) return reply.result;
    // An engine's error can quote a value.
    throw new LogbookError(`${cut(reply.error, MAX_ERROR)}\n${UNTRUSTED}`);
  }

  serveStdio(() => {
    const server = new McpServer({ name: manifest.name, version: manifest.version }, { instructions: INSTRUCTIONS });
    for (const [tool, config] of Object.entries(TOOLS)) {
      const settings = {
        ...config,
        inputSchema: config.inputSchema as z.ZodObject,
        annotations: { readOnlyHint: true },
      };
      server.registerTool(tool, settings, async (args, { mcpReq }) => {
        const result = await answer(tool as ToolName, args, mcpReq.signal);
        return { structuredContent: result, content: [{ type: 'text', text: JSON.stringify(result) }] };
      });
    }
    return server;
  });
  await once(process.stdin, 'end');
  return 0;
}

/** The worker ends when it is disconnected, and so also when this process does. */
function inWorker(call: Call, cancelled: AbortSignal, timeout: number): Promise<Reply> {
  // Built, this code is in dist/cli. Only the protocol may be on stdout.
  const worker = fork(new URL('mcp/worker.js', import.meta.url), { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Reply>((resolve, reject) => {
    const tooLong = `it took over ${formatDuration(timeout)}. Ask about less time, or again: what it fetched is cached.`;
    timer = setTimeout(() => resolve({ error: tooLong }), timeout);
    cancelled.addEventListener('abort', () => resolve({ error: 'it was cancelled.' }));
    worker.once('message', resolve).on('error', reject);
    worker.once('close', () => resolve({ error: 'it was killed, perhaps for want of memory.' }));
    worker.send(call);
  }).finally(() => {
    clearTimeout(timer);
    if (worker.connected) worker.disconnect();
  });
}

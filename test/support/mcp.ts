import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { BIN } from './cli.js';
import { scratchFolder } from './scratch.js';

/** The protocol's own client, on the built command. `ask` gives a tool's result, and throws its error. */
export async function startMcp(...flags) {
  const env = { ...process.env, XDG_CACHE_HOME: scratchFolder(), XDG_CONFIG_HOME: scratchFolder() };
  const transport = new StdioClientTransport({ command: process.execPath, args: [BIN, 'mcp', ...flags], env });
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(transport);
  async function ask(name, args = {}, options = undefined) {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: args }, options);
    if (isError) throw new Error(content[0].text);
    return structuredContent;
  }
  return { client, ask, env, pid: transport.pid, stop: () => client.close() };
}

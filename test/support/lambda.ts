import { fork } from 'node:child_process';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { scratchFolder } from './scratch.js';

/** A warm function for one test. Its code is copied out of the checkout, where it can lean on no node_modules. */
export async function startFunction(env, { code = 'dist/lambda', entry = 'handler.js', execPath = undefined } = {}) {
  const task = scratchFolder();
  cpSync(code, task, { recursive: true });
  const child = fork('test/support/lambda-runtime.js', [join(task, entry)], {
    env: { ...process.env, ...env },
    execPath,
    execArgv: [],
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
  });
  onTestFinished(() => child.kill('SIGKILL'));
  const output = createInterface(child.stdout)[Symbol.asyncIterator]();
  await once(child, 'message');

  async function invoke(event = {}, timeoutMs = 55_000) {
    child.send({ event, timeoutMs });
    const lines = [];
    for (let line = await output.next(); !line.done; line = await output.next()) {
      if (line.value.startsWith('END ')) {
        const logs = lines.filter((it) => !it._aws);
        return { ...JSON.parse(line.value.slice(4)), logs, metrics: lines.filter((it) => it._aws) };
      }
      lines.push(JSON.parse(line.value));
    }
    return { killed: true };
  }
  return { invoke, kill: () => child.kill('SIGKILL') };
}

// Loaded before the command, it kills it just before its KILL_AT-th change to a file's name.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

let left = Number(process.env.KILL_AT);
for (const [owner, name] of [
  [fs, 'renameSync'],
  [fs, 'rmSync'],
  [fs.promises, 'link'],
  [fs.promises, 'rm'],
]) {
  const real = owner[name];
  owner[name] = (...args) => {
    left -= 1;
    if (left === 0) process.kill(process.pid, 'SIGKILL');
    return real(...args);
  };
}
syncBuiltinESMExports();

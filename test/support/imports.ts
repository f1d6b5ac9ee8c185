import { readFileSync } from 'node:fs';
import { EventsFile } from '../../cli/import/events-file.js';
import { toRecord } from '../../lambda/model/record.js';
import { cli } from './cli.js';
import { scratchFile, scratchFolder } from './scratch.js';
import { recordsIn } from './stored.js';

export const fixture = (name) => `test/fixtures/imports/${name}`;
export const textOf = (name) => readFileSync(fixture(name), 'utf8');
export const lines = (values) => values.map((it) => `${JSON.stringify(it)}\n`).join('');

/** Runs the built command. */
export async function importing(paths, { folder = scratchFolder(), input = '', flags = [] } = {}) {
  const result = await cli(['import', ...paths, '--cluster', 'old', '--archive', folder, '--json', ...flags], {
    input,
  });
  return { ...result, folder, summary: JSON.parse(result.stdout), records: recordsIn(folder) };
}

export const importText = (content, options?) => importing([scratchFile('events', content)], options);

/** Reads a file in this process, and stores nothing. */
export async function readEvents(content) {
  const file = new EventsFile(scratchFile('events', content));
  const events = [];
  for await (const block of file.read()) for (const { event } of block) events.push(event);
  const records = events.map((it) => toRecord(it, { cluster: 'old', origin: 'import', collectedAt: '' }));
  return { events, records, skippedLines: file.skippedLines, unread: file.unread };
}

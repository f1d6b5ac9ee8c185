import { expect, test } from 'vitest';
import { cli } from '../../support/cli.js';
import { anEvent } from '../../support/events.js';
import { importText, lines } from '../../support/imports.js';

const SECRET = ['Hn4vQ8wZr2', 'Lc7TyB1xKd'].join('');

test('a secret in a refused header or a database address is neither stored nor shown', async () => {
  const refused = 'Post "https://ca.example/certificates": net/http: invalid header field value';
  const messages = [
    `${refused} "«v1.0-${SECRET}\\n»" for key X-Auth-User-Service-Key`,
    `${refused} "«Apikey ${SECRET}\\n»" for key Authorization`,
    `Readiness probe failed: cannot reach exporter:«${SECRET}»@(localhost:3306)/`,
  ];
  const expected = messages.map((it) => it.replace(/«.*»/, '[redacted]')).sort();
  const events = messages.map((it, index) => anEvent(`e${index}`, { message: it.replace(/[«»]/g, '') }));

  const { folder, records } = await importText(lines(events));
  expect(records.map((it) => it.message).sort()).toEqual(expected);
  expect(records.map((it) => JSON.parse(it.raw).message).sort()).toEqual(expected);
  expect(JSON.stringify(records)).not.toContain(SECRET);

  const { stdout } = await cli(['events', '--archive', folder, '--since', '2020-01-01T00:00:00Z', '-o', 'json']);
  expect(stdout).toContain('exporter:[redacted]@(localhost:3306)/');
  expect(stdout).not.toContain(SECRET);
});

import { EVENT_IDENTITY } from '../../lambda/model/identity.js';
import { counted, formatCount } from '../../lambda/text.js';
import type { Engine } from '../engines/engine.js';
import { type Selector, sqlLabel } from '../engines/selector.js';
import { WIDER_EVENTS } from '../engines/tables.js';
import { type Range, sqlInRange } from '../plan/range.js';

/** What a selector cannot tell. An Event whose labels were never stored must not pass for another team's. */
export async function aboutUnlabelled(engine: Engine, selector: Selector, range: Range): Promise<string[]> {
  if (selector.length === 0) return [];
  const keys = [...new Set(selector.map(({ key }) => key))];
  const { blocks } = await engine.ask(`
    SELECT count(*) AS events, count(CASE WHEN known = 0 THEN 1 END) AS unknown,
      ${keys.map((_, index) => `max(with_${index}) AS with_${index}`).join(', ')}
    FROM (
      SELECT count(coalesce(labels, owner_kind)) AS known,
        ${keys.map((key, index) => `count(${sqlLabel(key)}) AS with_${index}`).join(', ')}
      FROM ${WIDER_EVENTS} WHERE ${sqlInRange(range, WIDER_EVENTS)} GROUP BY ${EVENT_IDENTITY}
    ) AS each_event`);

  const warnings: string[] = [];
  for await (const [counts = {}] of blocks) {
    const absent = keys.filter((_, index) => counts[`with_${index}`] === 0);
    for (const key of absent) {
      warnings.push(`no Event in the range has the label "${key}". Only those that --labels names can be selected.`);
    }
    if (absent.length === keys.length || counts.unknown === 0) continue;
    const share = `${formatCount(Number(counts.unknown))} of the range's ${counted(Number(counts.events), 'Event')}`;
    warnings.push(`the labels of ${share} are unknown, so the selector takes them to have none.`);
  }
  return warnings;
}

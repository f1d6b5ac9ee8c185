import { LOOK_BACK_DAYS } from '../../lambda/model/node.js';
import { counted, formatCount } from '../../lambda/text.js';
import type { AskAll } from '../engines/engine.js';
import type { Note, PodName } from '../types.js';
import type { Filters } from './filters.js';
import { sqlUnplaced } from './statements.js';

const MAX_NAMED = 5;

/** For a question about a node. A story that may lack a Pod must not pass for a whole one. */
export async function unplacedPods(ask: AskAll, filters: Filters): Promise<Note[]> {
  const pods = (await ask(sqlUnplaced(filters))) as PodName[];
  if (pods.length === 0) return [];
  const names = pods.slice(0, MAX_NAMED).map(({ namespace, name }) => [namespace ?? [], name ?? []].flat().join('/'));
  const more = pods.length > MAX_NAMED ? ` and ${formatCount(pods.length - MAX_NAMED)} more` : '';
  const message =
    `${counted(pods.length, 'Pod')} could not be placed on a node, so Events may be missing: ${names.join(', ')}${more}. ` +
    `No Event of the range, or of the ${LOOK_BACK_DAYS} days before it, names the node. An earlier start looks further back.`;
  return [{ type: 'unplaced-pods', message, pods }];
}

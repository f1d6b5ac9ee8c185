import type { Rules } from '../lambda/rules/apply.js';
import { readRulesFile } from '../lambda/rules/file.js';

/** RE2 is loaded only where there are rules. */
export async function loadRules(path: string | undefined): Promise<Rules | undefined> {
  if (path === undefined) return undefined;
  const { parseRules } = await import('../lambda/rules/parse.js');
  return parseRules(readRulesFile(path), path);
}

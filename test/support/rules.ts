import { applyRules } from '../../lambda/rules/apply.js';
import { parseRules } from '../../lambda/rules/parse.js';
import { anEvent } from './events.js';

export const provenance = { cluster: 'prod', origin: 'list', collectedAt: '2026-12-25T05:00:00.000Z' };

/** The record that an Event with these fields becomes. */
export const applied = (fields, rules = '') => applyRules(anEvent('a', fields), provenance, parseRules(rules));

// Fetching the values that a routes file only names. No error here repeats one.

import { LogbookError } from '../../errors.js';
import { isFields } from '../../settings.js';
import { parseJson } from '../../text.js';
import {
  type DestinationSettings,
  faultOfUrl,
  type PlacedValue,
  VALUE_RULES,
  type Value,
  valuesOf,
} from '../routes/destinations.js';

type Fetched<T> = T extends string | undefined
  ? T
  : T extends Value
    ? string
    : T extends Record<string, Value>
      ? Record<string, string>
      : T;

type WithValues<Settings> = Settings extends unknown ? { [Key in keyof Settings]: Fetched<Settings[Key]> } : never;

/** A destination's settings, with each value fetched. */
export type SettingsOf<Type> = Extract<WithValues<DestinationSettings>, { type: Type }>;

type Sources = Pick<DestinationContext, 'env' | 'signal'>;

export async function withValues(
  settings: DestinationSettings,
  sources: Sources,
): Promise<WithValues<DestinationSettings>> {
  const fetched: Record<string, unknown> = { ...settings };
  const headers: Record<string, string> = {};
  for (const placed of valuesOf(settings)) {
    const text = await fetchValue(placed, sources);
    if (placed.field === 'headers') headers[placed.place.slice('headers.'.length)] = text;
    else fetched[placed.field] = text;
  }
  const result = { ...fetched, headers } as WithValues<DestinationSettings>;
  const fault = faultOfUrl(result);
  if (fault) throw new LogbookError(`url ${fault}`);
  return result;
}

export async function fetchValue({ field, place, value }: PlacedValue, { env, signal }: Sources): Promise<string> {
  if (typeof value === 'string') return value;
  const source = 'env' in value ? `the variable ${value.env}` : `the secret ${value.secret}`;
  const whole = 'env' in value ? env[value.env] : await fetchSecret(value.secret, signal);
  // A value that came from a file or from `echo` ends in a line break.
  const text = ('key' in value && value.key !== undefined ? fieldOf(whole, value.key, source) : whole)?.trim();
  if (!text)
    throw new LogbookError(`${place} is to come from ${source}, which is empty or not set. Give it the value.`);
  const { isValid, rule } = VALUE_RULES[field];
  if (isValid(text)) return text;
  const hint =
    'secret' in value && text.startsWith('{')
      ? ' It holds JSON: name the field, as in { secret: NAME, key: url }.'
      : '';
  throw new LogbookError(`${place}, from ${source}, ${rule}.${hint}`);
}

/** The SDK is loaded only where a secret is named. */
async function fetchSecret(secret: string, signal: AbortSignal): Promise<string> {
  const { readSecret } = await import('../../stores/aws/secrets.js');
  return readSecret(secret, 'Create it, or correct its name and the region.', signal);
}

function fieldOf(json: string | undefined, key: string, source: string): string {
  const fields = parseJson(json);
  if (fields === undefined) throw new LogbookError(`${source} is not JSON, so it has no field "${key}". Remove key.`);
  const text = isFields(fields) ? fields[key] : undefined;
  if (typeof text !== 'string') throw new LogbookError(`${source} has no text in a field "${key}". Correct key.`);
  return text;
}

/** What every destination is opened with. */
export interface DestinationContext {
  env: NodeJS.ProcessEnv;
  /** For the command that a message ends with. */
  archiveUrl: string;
  /** Ends every request. */
  signal: AbortSignal;
}

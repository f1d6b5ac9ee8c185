import { redactByDefault } from '../../rules/apply.js';
import { type DestinationSettings, type PlacedValue, valuesOf } from './destinations.js';

const SECRET_HEADER = /auth|key|token|secret|passw|cookie|credential|signature|x-honeycomb-team/i;

/** Hosts at which the path of a URL is the whole credential. */
const SECRET_PATHS = /(^|\.)(hooks\.slack(-gov)?\.com|discord(app)?\.com|webhook\.office\.com|chat\.googleapis\.com)$/;

export function isCredential(type: DestinationSettings['type'], { field, place }: PlacedValue, text: string): boolean {
  if (field === 'headers') return SECRET_HEADER.test(place) || redactByDefault(text) !== text;
  if (field !== 'url') return field === 'routingKey' || field === 'signingSecret';
  if (type === 'slack') return true;
  const { username, password, hostname, searchParams } = new URL(text);
  const hasKey = [...searchParams.keys()].some((name) => SECRET_HEADER.test(name));
  return username !== '' || password !== '' || hasKey || SECRET_PATHS.test(hostname) || redactByDefault(text) !== text;
}

/** Where a credential is written out, and would be deployed for anyone to read who can see the stack. */
export function plainCredentials(
  destinations: Record<string, DestinationSettings>,
): { destination: string; place: string }[] {
  return Object.entries(destinations).flatMap(([destination, settings]) =>
    valuesOf(settings)
      .filter((it) => typeof it.value === 'string' && isCredential(settings.type, it, it.value))
      .map(({ place }) => ({ destination, place })),
  );
}

import * as z from 'zod';
import { bucketLocation } from '../archive/location.js';
import { accessSettings, asVariable, checkAccess, collectorSettings, parseSettings, tableName } from './settings.js';

const handlerSettings = collectorSettings.extend({
  ...accessSettings.shape,
  archive: bucketLocation,
  table: tableName,
  /** YAML or JSON. */
  rules: z.string().optional(),
});

/** The Lambda's configuration. Each key is a variable: `eventTtl` is `KUBE_LOGBOOK_EVENT_TTL`. */
export type HandlerSettings = z.output<typeof handlerSettings>;

export function fromEnvironment(env: Record<string, string | undefined>): HandlerSettings {
  const entries = Object.keys(handlerSettings.shape).map((key) => [key, env[asVariable(key)] || undefined]);
  const settings = parseSettings(handlerSettings, Object.fromEntries(entries), asVariable);
  checkAccess(settings, asVariable);
  return settings;
}

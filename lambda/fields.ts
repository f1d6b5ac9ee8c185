export type Fields = Record<string, unknown>;

/** Whether parsed JSON or YAML is a map, and not a list, a scalar or null. */
export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

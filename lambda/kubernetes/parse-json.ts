/** Undefined for what is not JSON. The parser's own message would quote the text, which can hold a credential. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

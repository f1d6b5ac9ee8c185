import { MINUTE } from '../time.js';

/**
 * A client that holds an object's Events back still writes one of them every five minutes. So after this long with no
 * write about an object, nothing is happening to it. Alerts and summaries must date the next rise of a count alike.
 */
export const OBJECT_SILENCE = 10 * MINUTE;

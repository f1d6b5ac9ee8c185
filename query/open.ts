import * as z from 'zod';
import { UsageError } from '../lambda/errors.js';
import { clusterName } from '../lambda/log/location.js';
import { asKey, parseOptions } from '../lambda/settings.js';
import { archiveLocation, athenaSetting, isBucket } from '../lambda/stores/open.js';
import { aboutUnlabelled } from './answers/hints.js';
import type { ArchiveReader, OpenOptions } from './answers/types.js';
import { callback } from './engines/engine.js';
import { parseSelector, selectorText } from './engines/selector.js';
import { checkRange, EARLIEST, LATEST } from './plan/range.js';
import { createReader } from './reader.js';
import { openSession, type Session } from './session.js';

const time = z
  .date('must be a valid Date, from the year 1 to 9999')
  .min(EARLIEST)
  .max(LATEST)
  .transform((date) => date.getTime());

const openOptions = z.object({
  archive: archiveLocation,
  cluster: clusterName.optional(),
  since: time.optional(),
  until: time.optional(),
  selector: selectorText.default(''),
  signal: z.instanceof(AbortSignal, { error: 'must be an AbortSignal' }).optional(),
  athena: athenaSetting.default(false),
  onProgress: callback<OpenOptions['onProgress']>(),
  onFetch: callback<OpenOptions['onFetch']>(),
  onAthena: callback<OpenOptions['onAthena']>(),
});

/** Fetches what the range needs, and gives a reader of it. `close` it afterwards. */
export async function openArchive(options: OpenOptions): Promise<ArchiveReader> {
  const { since, until, selector: text, ...settings } = parseOptions(openOptions, options);
  const selector = parseSelector(text) ?? [];
  const range = { since, until };
  checkRange(range, asKey);
  if (settings.athena && !isBucket(settings.archive)) {
    throw new UsageError('athena needs an archive in S3, and this one is a folder.');
  }

  const warnings: string[] = [];
  const onWarning = (message: string): void => {
    if (!warnings.includes(message)) warnings.push(message);
  };
  let session: Session | undefined;
  try {
    session = await openSession({ ...settings, selector, onWarning });
    const own = await session.open(range);
    warnings.unshift(...own.coverage.warnings);
    warnings.push(...(await aboutUnlabelled(own.engine, selector, range)));
    session.closed.throwIfAborted();
    return createReader(session, own, { gaps: own.coverage.gaps, warnings });
  } catch (error) {
    await session?.close();
    settings.signal?.throwIfAborted();
    throw error;
  }
}

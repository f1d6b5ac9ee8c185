import * as z from 'zod';
import { dataFolder } from '../lambda/adapters/folder/paths.js';
import { clusterName, tableName } from '../lambda/archive/location.js';
import { asVariable, parseSettings } from '../lambda/settings.js';
import { archiveLocation } from '../query/storage.js';

export const NEEDS_TABLE = 'collecting to S3 needs --table, the DynamoDB table for the checkpoint.';

/** A bad variable is refused under its own name. */
function defaultArchive(): string {
  const archive = process.env[asVariable('archive')] || dataFolder();
  return parseSettings(z.object({ archive: archiveLocation }), { archive }, asVariable).archive;
}

export const storageFlags = z.object({
  archive: archiveLocation.default(defaultArchive),
  table: tableName.optional(),
});

/** Of `status` and `verify`. */
export const inspectionFlags = storageFlags.extend({
  cluster: clusterName.optional(),
  json: z.boolean().default(false),
});

import * as z from 'zod';
import { clusterName, tableName } from '../lambda/log/location.js';
import { asVariable, parseSettings } from '../lambda/settings.js';
import { dataFolder } from '../lambda/stores/folder/paths.js';
import { archiveLocation } from '../lambda/stores/open.js';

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

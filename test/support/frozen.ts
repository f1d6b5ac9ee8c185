// Giving a test its own copy of a frozen archive.
import { cpSync } from 'node:fs';
import { DeleteObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { scratchFolder } from './scratch.js';
import { objectsIn } from './stored.js';

export function copyToFolder(fixture) {
  const archive = scratchFolder();
  cpSync(`${fixture}/archive`, archive, { recursive: true });
  return { archive, download: async () => objectsIn(archive) };
}

/** Leaves just these objects in it. */
export async function resetBucket(minio, Bucket, objects) {
  for (const Key of (await minio.download(Bucket)).keys())
    await minio.client.send(new DeleteObjectCommand({ Bucket, Key }));
  for (const [Key, Body] of objects) await minio.client.send(new PutObjectCommand({ Bucket, Key, Body }));
}

// The secret in the results that Athena keeps for a week. Those that hold it are deleted.

import { AthenaClient, GetWorkGroupCommand } from '@aws-sdk/client-athena';
import { DeleteObjectCommand } from '@aws-sdk/client-s3';
import { LineSplitter } from '../../lambda/lines.js';
import { bucketLocation } from '../../lambda/log/location.js';
import type { Chunks } from '../../lambda/log/ports.js';
import { CLIENT_CONFIG, callAws } from '../../lambda/stores/aws/call.js';
import { createS3Client, S3Archive, S3Objects } from '../../lambda/stores/aws/s3.js';
import { findTables } from '../../query/engines/athena/find-tables.js';
import type { Copy, Search } from './copy.js';
import type { Secret } from './secret.js';

/** `workgroup` is `true` for that of the archive's stack. */
export async function searchAthenaResults(
  { storage, secret, clean, onProgress }: Search,
  workgroup: string | true,
): Promise<Copy[]> {
  const { signal } = new AbortController();
  const WorkGroup =
    workgroup === true ? (await findTables({ archive: storage.archive.url }, signal)).workgroup : workgroup;
  const call = { action: 'athena:GetWorkGroup', resource: `the workgroup ${WorkGroup}` };
  const found = await callAws(call, signal, () =>
    new AthenaClient(CLIENT_CONFIG).send(new GetWorkGroupCommand({ WorkGroup })),
  );
  const output = found.WorkGroup?.Configuration?.ResultConfiguration?.OutputLocation;
  if (output === undefined) return [];

  const [client, location] = [createS3Client(process.env), bucketLocation.parse(output)];
  const [results, reader] = [new S3Objects(client, location, signal), new S3Archive(client, location, signal)];
  const { objects } = await results.list('');
  const copies: Copy[] = [];
  for (const [index, { key, tag }] of objects.entries()) {
    const where = `${results.url}/${key}`;
    onProgress("Athena's results", index, objects.length);
    if (!/\.(csv|txt)$/.test(key) || clean.get(where) === tag) continue;
    const remove = (): Promise<void> =>
      results.call(
        's3:DeleteObject',
        key,
        async () => void (await client.send(new DeleteObjectCommand(results.address(key)))),
      );
    if (await csvHolds(reader.stream(key), secret)) copies.push({ kind: 'athenaResults', where, clean: remove });
    else clean.set(where, tag);
  }
  return copies;
}

async function csvHolds(chunks: Chunks, { redact }: Secret): Promise<boolean> {
  const splitter = new LineSplitter();
  const holds = (line: Buffer): boolean => {
    const text = line.toString().replaceAll('""', '"');
    // Athena quotes every cell, and a pattern may be for a whole one.
    return [text, ...text.slice(1, -1).split('","')].some((it) => redact(it) !== it);
  };
  for await (const chunk of chunks) if (splitter.add(chunk).some(holds)) return true;
  return splitter.end().some(holds);
}

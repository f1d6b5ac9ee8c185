// The forwarder's entry under Terraform. The AWS provider cannot zip a layer, so the routes come in a variable.
import { writeFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';

const { KUBE_LOGBOOK_ROUTES: path, KUBE_LOGBOOK_ROUTES_GZIP: packed } = process.env;
writeFileSync(path, gunzipSync(Buffer.from(packed, 'base64')));

export const { handler } = await import('./handler.js');

import { createHash } from 'node:crypto';
import { deletedMeanwhile } from '../../../lambda/log/objects.js';
import { meets } from '../../../lambda/log/ports.js';

const tags = new WeakMap();

/** As S3's ETag. */
export function tagOf(body) {
  if (!tags.has(body)) tags.set(body, createHash('md5').update(body).digest('hex'));
  return tags.get(body);
}

export class MemoryArchive {
  url = 'memory:';
  objects = new Map();

  async putIfAbsent(key, body) {
    if (this.objects.has(key)) return 'exists';
    this.objects.set(key, body);
    return 'created';
  }

  async read(key, length?) {
    return this.objects.get(key)?.subarray(0, length);
  }

  async *stream(key) {
    const body = this.objects.get(key);
    if (!body) throw deletedMeanwhile(this, key);
    for (let start = 0; start < body.length; start += 50_000) yield body.subarray(start, start + 50_000);
  }

  async list(prefix, nameStart = '') {
    const prefixes = new Set();
    const objects = [];
    for (const key of [...this.objects.keys()].filter((it) => it.startsWith(prefix + nameStart)).sort()) {
      const slash = key.indexOf('/', prefix.length);
      const body = this.objects.get(key);
      if (slash >= 0) prefixes.add(key.slice(0, slash + 1));
      else objects.push({ key, size: body.length, tag: tagOf(body) });
    }
    return { prefixes: [...prefixes], objects };
  }
}

export class MemoryCheckpoints {
  items = new Map();

  async load(cluster) {
    return this.items.get(cluster);
  }

  async write(cluster, checkpoint, expected) {
    if (!meets(this.items.get(cluster), expected)) return 'moved';
    this.items.set(cluster, JSON.parse(JSON.stringify(checkpoint)));
    return 'written';
  }

  async clusters() {
    return [...this.items.keys()].sort();
  }
}

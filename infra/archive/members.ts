import { UsageError } from '../../lambda/errors.js';
import { asKey, parseSettings } from '../../lambda/settings.js';
import { writerSchema } from '../organisation-settings.js';
import type { Writer } from './types.js';

/** Who writes each cluster of an archive. Two who wrote one log would each take the other for a replaced cluster. */
export class Members {
  readonly #account: string;
  readonly #collected = new Set<string>();
  readonly #writers = new Map<string, string>();

  /** `account` is the archive's own. */
  constructor(account: string) {
    this.#account = account;
  }

  get clusters(): string[] {
    return [...this.#collected, ...this.#writers.keys()];
  }

  get writersClusters(): string[] {
    return [...this.#writers.keys()].sort();
  }

  addCollector(cluster: string): void {
    if (this.#collected.has(cluster)) {
      throw new UsageError(
        `cluster ${cluster} already has a collector on this archive. Remove one, or rename its cluster.`,
      );
    }
    this.#refuseOthers(cluster, this.#account);
    this.#collected.add(cluster);
  }

  /** Gives the writer, less the clusters that it already had. */
  addWriter(writer: Writer): Writer {
    const { account, clusters } = parseSettings(writerSchema, { ...writer }, asKey);
    for (const cluster of clusters) this.#refuseOthers(cluster, account);
    const added = [...new Set(clusters)].filter((cluster) => !this.#writers.has(cluster));
    for (const cluster of added) this.#writers.set(cluster, account);
    return { account, clusters: added };
  }

  #refuseOthers(cluster: string, account: string): void {
    const known = this.#collected.has(cluster) ? this.#account : this.#writers.get(cluster);
    if (known === undefined || known === account) return;
    const name = (it: string): string => (it === this.#account ? "the archive's own account" : it);
    throw new UsageError(
      `cluster ${cluster} would be written by both ${name(known)} and ${name(account)}. An archive has one log for ` +
        'each name: remove one of them, or give the two clusters an archive each.',
    );
  }
}

/** From `<account>:<cluster>`, with each account once, which keeps the policies short. */
export function groupWriters(pairs: readonly string[]): Writer[] {
  const byAccount = new Map<string, string[]>();
  for (const [account = '', cluster = ''] of pairs.map((pair) => pair.split(':'))) {
    const clusters = byAccount.get(account) ?? [];
    clusters.push(cluster);
    byAccount.set(account, clusters);
  }
  return [...byAccount].map(([account, clusters]) => ({ account, clusters }));
}

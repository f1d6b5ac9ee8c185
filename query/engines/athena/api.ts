import { setTimeout as sleep } from 'node:timers/promises';
import {
  AthenaClient,
  GetQueryExecutionCommand,
  GetQueryResultsCommand,
  type QueryExecution,
  type ResultSet,
  StartQueryExecutionCommand,
  StopQueryExecutionCommand,
} from '@aws-sdk/client-athena';
import { LogbookError, messageOf } from '../../../lambda/errors.js';
import { CLIENT_CONFIG, callAws, nameOf } from '../../../lambda/stores/aws/call.js';
import { SECOND } from '../../../lambda/time.js';
import type { Observers } from '../engine.js';

const FIRST_POLL_MS = 100;
const MAX_POLL_MS = SECOND;
const PAGE_ROWS = 1000;

/** How long a query that is given up may take to start, and then to be stopped. */
const STOP_MS = 5 * SECOND;

export type Outcome =
  | { kind: 'succeeded'; queryId: string }
  /** Athena's own words. `refused` is the statement's fault, or the data's. */
  | { kind: 'refused' | 'may-pass' | 'cancelled'; reason: string };

/** One workgroup's queries. */
export class Athena {
  readonly #client = new AthenaClient(CLIENT_CONFIG);
  readonly #workgroup: string;
  readonly #database: string;

  constructor(workgroup: string, database: string) {
    this.#workgroup = workgroup;
    this.#database = database;
  }

  /** A query that is not followed to its end is stopped, since Athena bills it for as long as it scans. */
  async run(sql: string, signal: AbortSignal, onStatus?: Observers['onAthena']): Promise<Outcome> {
    signal.throwIfAborted();
    const started = await this.#start(sql, signal);
    if (typeof started !== 'string') return started;
    try {
      return await this.#follow(started, signal, onStatus);
    } catch (error) {
      await this.#stop(started);
      throw signal.aborted ? signal.reason : error;
    }
  }

  /** The first row of the first page holds the names of the columns. */
  async *pages(queryId: string, abortSignal: AbortSignal): AsyncGenerator<ResultSet> {
    let NextToken: string | undefined;
    do {
      const get = new GetQueryResultsCommand({ QueryExecutionId: queryId, MaxResults: PAGE_ROWS, NextToken });
      const page = await this.#call('GetQueryResults', abortSignal, () => this.#client.send(get, { abortSignal }));
      NextToken = page.NextToken;
      yield page.ResultSet ?? {};
    } while (NextToken !== undefined);
  }

  close(): void {
    this.#client.destroy();
  }

  /** It outlasts `signal` by a little, since only its reply tells which query to stop. */
  async #start(sql: string, signal: AbortSignal): Promise<string | Outcome> {
    const late = new AbortController();
    const abortLater = (): void => void setTimeout(() => late.abort(signal.reason), STOP_MS).unref();
    signal.addEventListener('abort', abortLater);
    const start = new StartQueryExecutionCommand({
      QueryString: sql,
      WorkGroup: this.#workgroup,
      QueryExecutionContext: { Database: this.#database },
    });
    return this.#call('StartQueryExecution', late.signal, async (): Promise<string | Outcome> => {
      try {
        return (await this.#client.send(start, { abortSignal: late.signal })).QueryExecutionId as string;
      } catch (error) {
        if (nameOf(error) !== 'InvalidRequestException') throw error;
        if (!/^WorkGroup|output location/i.test(messageOf(error))) return { kind: 'refused', reason: messageOf(error) };
        throw new LogbookError(
          `Athena cannot use the workgroup ${this.#workgroup}: "${messageOf(error)}". Name the one in the stack's output Athena, and check AWS_REGION.`,
        );
      } finally {
        signal.removeEventListener('abort', abortLater);
      }
    });
  }

  async #follow(queryId: string, abortSignal: AbortSignal, onStatus?: Observers['onAthena']): Promise<Outcome> {
    const get = new GetQueryExecutionCommand({ QueryExecutionId: queryId });
    for (let wait = FIRST_POLL_MS; ; wait = Math.min(MAX_POLL_MS, wait * 1.5)) {
      await sleep(wait, undefined, { signal: abortSignal });
      const reply = await this.#call('GetQueryExecution', abortSignal, () => this.#client.send(get, { abortSignal }));
      const { Status, Statistics } = reply.QueryExecution ?? {};
      onStatus?.({ queryId, state: Status?.State ?? 'QUEUED', bytesScanned: Statistics?.DataScannedInBytes ?? 0 });
      const outcome = outcomeOf(queryId, Status);
      if (outcome) return outcome;
    }
  }

  async #stop(queryId: string): Promise<void> {
    const abortSignal = AbortSignal.timeout(STOP_MS);
    const stop = new StopQueryExecutionCommand({ QueryExecutionId: queryId });
    await this.#call('StopQueryExecution', abortSignal, () => this.#client.send(stop, { abortSignal })).catch(
      (error: unknown) => {
        throw new UnstoppedError(
          `Athena's query may still be running: ${messageOf(error)} To stop it: aws athena stop-query-execution --query-execution-id ${queryId}`,
        );
      },
    );
  }

  #call<T>(action: string, signal: AbortSignal, request: () => Promise<T>): Promise<T> {
    return callAws({ action: `athena:${action}`, resource: `the workgroup ${this.#workgroup}` }, signal, request);
  }
}

/** Whoever gave the query up must still hear of this. */
export class UnstoppedError extends LogbookError {}

function outcomeOf(queryId: string, status: QueryExecution['Status']): Outcome | undefined {
  const reason = status?.StateChangeReason ?? status?.AthenaError?.ErrorMessage ?? 'it gave no reason';
  if (status?.State === 'SUCCEEDED') return { kind: 'succeeded', queryId };
  if (status?.State === 'CANCELLED') return { kind: 'cancelled', reason };
  if (status?.State === 'FAILED') return { kind: status.AthenaError?.Retryable ? 'may-pass' : 'refused', reason };
  return undefined;
}

import { setTimeout as sleep } from 'node:timers/promises';
import {
  AthenaClient,
  type ColumnInfo,
  GetQueryExecutionCommand,
  GetQueryResultsCommand,
  type QueryExecutionStatus,
  type ResultSet,
  StartQueryExecutionCommand,
  StopQueryExecutionCommand,
} from '@aws-sdk/client-athena';
import { LogbookError, messageOf, TransientError } from '../../../lambda/errors.js';
import { CLIENT_CONFIG, callAws, nameOf } from '../../../lambda/stores/aws/call.js';
import { SECOND } from '../../../lambda/time.js';
import { QueryError, type Result, type Row, type Scope } from '../engine.js';
import type { AthenaTables } from './find-tables.js';

const FIRST_POLL_MS = 100;
const MAX_POLL_MS = SECOND;
const PAGE_ROWS = 1000;

/** How long a query that is given up may take to start, and then to be stopped. */
const STOP_MS = 5 * SECOND;

/** One workgroup's queries. Each is given up at the scope's signal. */
export class Athena {
  readonly #client = new AthenaClient(CLIENT_CONFIG);
  readonly #place: AthenaTables;
  readonly #scope: Scope;

  constructor(place: AthenaTables, scope: Scope) {
    this.#place = place;
    this.#scope = scope;
  }

  /** A query that is not followed to its end is stopped, since Athena bills it for as long as it scans. */
  async run(sql: string): Promise<Result> {
    const { signal } = this.#scope;
    signal.throwIfAborted();
    const queryId = await this.#start(sql);
    const status = await this.#follow(queryId).catch(async (error: unknown) => {
      await this.#stop(queryId);
      throw signal.aborted ? signal.reason : error;
    });
    if (status.State !== 'SUCCEEDED') throw failureOf(status);
    return toResult(this.#pages(queryId));
  }

  close(): void {
    this.#client.destroy();
  }

  /** It outlasts the signal by a little, since only its reply tells which query to stop. */
  async #start(sql: string): Promise<string> {
    const { signal } = this.#scope;
    const { workgroup, database } = this.#place;
    const late = new AbortController();
    const abortLater = (): void => void setTimeout(() => late.abort(signal.reason), STOP_MS).unref();
    signal.addEventListener('abort', abortLater);
    const start = new StartQueryExecutionCommand({
      QueryString: sql,
      WorkGroup: workgroup,
      QueryExecutionContext: { Database: database },
    });
    return this.#call('StartQueryExecution', late.signal, async () => {
      try {
        return (await this.#client.send(start, { abortSignal: late.signal })).QueryExecutionId as string;
      } catch (error) {
        if (nameOf(error) !== 'InvalidRequestException') throw error;
        if (!/^WorkGroup|output location/i.test(messageOf(error))) throw new QueryError(messageOf(error));
        throw new LogbookError(
          `Athena cannot use the workgroup ${workgroup}: "${messageOf(error)}". Name the one in the stack's output Athena, and check AWS_REGION.`,
        );
      } finally {
        signal.removeEventListener('abort', abortLater);
      }
    });
  }

  async #follow(queryId: string): Promise<QueryExecutionStatus> {
    const { signal: abortSignal, onAthena } = this.#scope;
    const get = new GetQueryExecutionCommand({ QueryExecutionId: queryId });
    for (let wait = FIRST_POLL_MS; ; wait = Math.min(MAX_POLL_MS, wait * 1.5)) {
      await sleep(wait, undefined, { signal: abortSignal });
      const reply = await this.#call('GetQueryExecution', abortSignal, () => this.#client.send(get, { abortSignal }));
      const { Status = {}, Statistics } = reply.QueryExecution ?? {};
      const state = Status.State ?? 'QUEUED';
      onAthena?.({ queryId, state, bytesScanned: Statistics?.DataScannedInBytes ?? 0 });
      if (['SUCCEEDED', 'FAILED', 'CANCELLED'].includes(state)) return Status;
    }
  }

  /** The first row of the first page holds the names of the columns. */
  async *#pages(queryId: string): AsyncGenerator<ResultSet> {
    const abortSignal = this.#scope.signal;
    let NextToken: string | undefined;
    do {
      const get = new GetQueryResultsCommand({ QueryExecutionId: queryId, MaxResults: PAGE_ROWS, NextToken });
      const page = await this.#call('GetQueryResults', abortSignal, () => this.#client.send(get, { abortSignal }));
      NextToken = page.NextToken;
      yield page.ResultSet ?? {};
    } while (NextToken !== undefined);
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
    return callAws({ action: `athena:${action}`, resource: `the workgroup ${this.#place.workgroup}` }, signal, request);
  }
}

/** Whoever gave the query up must still hear of this. */
export class UnstoppedError extends LogbookError {}

function failureOf({ State, StateChangeReason, AthenaError }: QueryExecutionStatus): LogbookError {
  const reason = StateChangeReason ?? AthenaError?.ErrorMessage ?? 'it gave no reason';
  if (State === 'CANCELLED') {
    return new LogbookError(
      `Athena cancelled the query: "${reason}". If it met the workgroup's limit, narrow the range, or deploy with a higher scanLimitGb.`,
    );
  }
  return AthenaError?.Retryable ? new TransientError(`Athena failed: "${reason}". Try again.`) : new QueryError(reason);
}

// Athena gives every value as text. These become what DuckDB gives.

const INTEGERS = ['tinyint', 'smallint', 'integer', 'bigint'];
const FRACTIONS = ['float', 'real', 'double'];

/** It fetches the first page now, and each other when its rows are read. */
async function toResult(pages: AsyncGenerator<ResultSet>): Promise<Result> {
  const first: ResultSet = (await pages.next()).value ?? {};
  const info = first.ResultSetMetadata?.ColumnInfo ?? [];
  const columns = distinctNames(info);
  const toRows = (rows: ResultSet['Rows'] = []): Row[] =>
    rows.map(({ Data = [] }) =>
      Object.fromEntries(columns.map((name, index) => [name, toValue(Data[index]?.VarCharValue, info[index]?.Type)])),
    );
  async function* blocks(): AsyncGenerator<Row[]> {
    yield toRows(first.Rows?.slice(1));
    for await (const { Rows } of pages) yield toRows(Rows);
  }
  return { columns, blocks: blocks() };
}

function distinctNames(info: ColumnInfo[]): string[] {
  const names = info.map(({ Name = '' }) => Name);
  return names.map((name, index) => {
    const earlier = names.slice(0, index).filter((it) => it === name).length;
    return earlier === 0 ? name : `${name}:${earlier}`;
  });
}

function toValue(text: string | undefined, type = ''): unknown {
  if (text === undefined) return null;
  if (type === 'boolean') return text === 'true';
  if (FRACTIONS.includes(type)) return Number.isFinite(Number(text)) ? Number(text) : text;
  if (INTEGERS.includes(type) || type === 'decimal') {
    return Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER ? Number(text) : text;
  }
  // A time in another zone keeps Athena's spelling.
  const time = type.startsWith('timestamp') ? /^(\S+) ([\d:]{8})(?:\.(\d+))?(?: UTC)?$/.exec(text) : null;
  return time ? `${time[1]}T${time[2]}.${(time[3] ?? '').padEnd(3, '0').slice(0, 3)}Z` : text;
}

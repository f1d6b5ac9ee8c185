// Records as an OTLP request in JSON, under the names that OpenTelemetry's Kubernetes Events receiver gives them.
// It is written as text: building the objects first takes several times as long.

import { createdAtOf } from '../../log/record-lines.js';
import { nodeOf } from '../../model/node.js';
import { labelsOf, type RecordColumns } from '../../model/record.js';
import { workloadOf } from '../../model/workload.js';
import type { RecordMessage } from '../destination.js';
import { inTimeOrder, isLate, nanosecondsOf, type Timed } from './log-time.js';

const SEVERITY_NUMBERS = new Map([
  ['normal', 9],
  ['warning', 13],
]);

/** Loki takes 128 attributes on a line. */
const MAX_LABELS = 64;

// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what JSON escapes
const NEEDS_ESCAPE = /["\\\u0000-\u001f]/;
const escaped = (value: string): string => (NEEDS_ESCAPE.test(value) ? JSON.stringify(value).slice(1, -1) : value);

/** An attribute, after a comma. Nothing where there is no value. */
const text = (key: string, value: string | undefined): string =>
  value === undefined ? '' : `,{"key":"${key}","value":{"stringValue":"${escaped(value)}"}}`;

const integer = (key: string, value: number): string => `{"key":"${key}","value":{"intValue":"${value}"}}`;

const RESOURCE_START = `{"resource":{"attributes":[${text('service.name', 'kube-logbook').slice(1)}`;
const SCOPE_START = ']},"scopeLogs":[{"scope":{"name":"kube-logbook"},"logRecords":[';

// No column holds it, so it comes from `raw`.
const OBJECT_VERSION = /resourceVersion\\":\\"(\d+)/;

function objectVersionOf(escapedRaw: string): string | undefined {
  const start = escapedRaw.indexOf('involvedObject\\":{');
  if (start < 0) return undefined;
  // It ends at a brace after a quote. A `fieldPath` has one before its quote.
  return OBJECT_VERSION.exec(escapedRaw.slice(start, escapedRaw.indexOf('"}', start)))?.[1];
}

export class LogsEncoder {
  #buffer = Buffer.alloc(0);
  #length = 0;

  /** The bytes are good until the next call. */
  encode(lines: RecordMessage['records'], { sequence, now }: { sequence: string; now: number }): Buffer {
    this.#length = 0;
    this.#write('{"resourceLogs":[');
    const lateStream = `late-${sequence}`;
    let open: Resource | undefined;
    for (const timed of inTimeOrder(lines)) {
      const { record, escapedRaw } = timed;
      const version = objectVersionOf(escapedRaw);
      const node = nodeOf(record);
      const stream = isLate(timed, now) ? lateStream : undefined;
      if (
        open &&
        open.stream === stream &&
        open.version === version &&
        open.node === node &&
        isSameObject(open.record, record)
      ) {
        this.#write(`,${logRecordOf(timed, open)}`);
        continue;
      }
      const end = open ? ']}]},' : '';
      open = { record, stream, version, node, workload: text('logbook.workload', workloadOf(record)) };
      this.#write(end + RESOURCE_START + attributesOf(open) + SCOPE_START + logRecordOf(timed, open));
    }
    this.#write(open ? ']}]}]}' : ']}');
    return this.#buffer.subarray(0, this.#length);
  }

  #write(json: string): void {
    const needed = this.#length + 3 * json.length;
    if (needed > this.#buffer.length) this.#buffer = Buffer.concat([this.#buffer], 2 * needed);
    this.#length += this.#buffer.write(json, this.#length);
  }
}

/** Records that follow each other, and are about one object, share it. */
interface Resource {
  record: RecordColumns;
  /** Loki makes a stream of each value, and a query by `service_name` still finds them all. */
  stream: string | undefined;
  version: string | undefined;
  node: string | undefined;
  /** As an attribute. */
  workload: string;
}

const OBJECT_COLUMNS = [
  'name',
  'kind',
  'namespace',
  'object_uid',
  'field_path',
  'api_version',
  'owner_name',
  'host',
] as const;

function isSameObject(one: RecordColumns, other: RecordColumns): boolean {
  return OBJECT_COLUMNS.every((column) => one[column] === other[column]);
}

/** No `k8s.pod.name`: Loki would make a stream of each Pod. */
function attributesOf({ record, stream, version, node }: Resource): string {
  return (
    text('service.namespace', stream) +
    text('k8s.cluster.name', record.cluster) +
    text('k8s.namespace.name', record.namespace) +
    text('k8s.node.name', node) +
    text('k8s.object.kind', record.kind) +
    text('k8s.object.name', record.name) +
    text('k8s.object.uid', record.object_uid) +
    text('k8s.object.fieldpath', record.field_path) +
    text('k8s.object.api_version', record.api_version) +
    text('k8s.object.resource_version', version)
  );
}

function logRecordOf(timed: Timed, { workload }: Resource): string {
  const { record, escapedRaw, time, collectedAt, occurrences = record.count } = timed;
  const attributes =
    integer('k8s.event.count', record.count) +
    `,${integer('logbook.occurrences', occurrences)}` +
    text('k8s.event.reason', record.reason) +
    text('k8s.event.action', record.action) +
    // In Go's default format, as the receiver has it.
    text('k8s.event.start_time', createdAtOf(escapedRaw)?.replace('T', ' ').replace('Z', ' +0000 UTC')) +
    text('k8s.event.name', record.event_name) +
    text('k8s.event.uid', record.uid) +
    text('k8s.event.reporting_controller', record.component) +
    text('k8s.event.reporting_instance', record.host) +
    text('k8s.namespace.name', record.namespace) +
    text('logbook.resource_version', record.resource_version) +
    text('logbook.last_seen', time === collectedAt ? record.last_seen : undefined) +
    workload +
    enrichedAttributes(record);
  const { type = '', message = '' } = record;
  return (
    `{"timeUnixNano":"${nanosecondsOf(timed)}","observedTimeUnixNano":"${collectedAt}000000",` +
    `"severityNumber":${SEVERITY_NUMBERS.get(type.toLowerCase()) ?? 0},"severityText":"${escaped(type)}",` +
    `"body":{"stringValue":"${escaped(message)}"},"attributes":[${attributes}]}`
  );
}

function enrichedAttributes(record: RecordColumns): string {
  const { exit_reason, exit_code } = record;
  const exit =
    text('logbook.exit_reason', exit_reason) +
    (exit_code === undefined ? '' : `,${integer('logbook.exit_code', exit_code)}`);
  if (record.labels === undefined) return exit;
  const labels = [...labelsOf(record)].slice(0, MAX_LABELS);
  return exit + labels.map(([key, value]) => text(`logbook.label.${escaped(key)}`, value)).join('');
}

// The library's answers, in the shapes that the page reads.

import type { ClusterChange, Finding, Gap, Occurrence, Summary } from '../../query/index.js';
import {
  headline,
  incidentsOf,
  isStillBroken,
  keyChanges,
  MAX_UNUSUAL,
  MAX_USUAL,
  usualOf,
  worstOf,
} from '../output/summary-wording.js';
import {
  nodeKey,
  type ReportChange,
  type ReportFinding,
  type ReportGap,
  type ReportSummary,
  type Version,
  type WorkloadOnNode,
  workloadKey,
} from './data.js';

const MAX_CHANGES = 3;

export function toVersion(row: Occurrence): Partial<Version> & WorkloadOnNode {
  return {
    ...row,
    time: Date.parse(row.time),
    span: row.span_ms,
    firstSeen: row.first_seen,
    source: [row.component, row.host].filter(Boolean).join(', '),
    owner: [row.owner_kind, row.owner_name].filter(Boolean).join(' '),
    labels: describeLabels(row.labels),
    exit: describeExit(row.exit_reason, row.exit_code),
    ...toWorkloadOnNode(row),
  };
}

export function toWorkloadOnNode(row: Pick<Occurrence, 'cluster' | 'namespace' | 'workload' | 'node'>): WorkloadOnNode {
  return { workloadKey: workloadKey(row), nodeKey: nodeKey(row.cluster, row.node ?? '') };
}

export function toSummary(summary: Summary): ReportSummary {
  const leading = new Set(worstOf(summary.findings, MAX_UNUSUAL, MAX_USUAL));
  const incidents = incidentsOf(summary.findings).map((findings) => ({
    state: findings.some(isStillBroken) ? 'ongoing' : findings[0].state,
    findings: findings.map((finding) => toFinding(finding, leading.has(finding))),
  }));
  return { headline: headline(summary), warnings: summary.warnings, incidents };
}

function toFinding(finding: Finding, isLeading: boolean): ReportFinding {
  return {
    ...finding,
    isLeading,
    usual: usualOf(finding),
    exit: describeExit(finding.exitReason, finding.exitCode),
    before: keyChanges(finding, MAX_CHANGES),
    changeCount: finding.before.length,
    bursts: finding.bursts?.map((burst) => ({ ...burst, before: keyChanges(burst, MAX_CHANGES) })),
  };
}

export function toGap({ cluster, gap_start, gap_end, reason }: Gap): ReportGap {
  return { cluster, start: Date.parse(gap_start), end: Date.parse(gap_end), reason };
}

export function toChange(change: ClusterChange): ReportChange {
  return { ...change, time: Date.parse(change.time) };
}

function describeExit(reason: string | undefined, code: number | undefined): string {
  return [reason, code !== undefined && `exit code ${code}`].filter(Boolean).join(', ');
}

/** As kubectl prints them. An import can hold any text here, which is then shown as it is. */
function describeLabels(json: string | undefined): string {
  if (json === undefined) return '';
  try {
    const labels = Object.entries(JSON.parse(json));
    return labels.map(([key, value]) => `${key}=${value}`).join(', ');
  } catch {
    return json;
  }
}

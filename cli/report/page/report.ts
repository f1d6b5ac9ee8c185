// The report's data, and how the page names what is in it.

import { decodeVersions, type ReportData, type Version, type Workload } from '../data.js';
import { find } from './dom.js';

export const report: ReportData = JSON.parse(find('#data').textContent ?? '');
export const allVersions: Version[] = decodeVersions(report);
export const hasManyClusters = report.clusters.length > 1;

export const isWarning = ({ type }: Version): boolean => type.toLowerCase() === 'warning';

/** Gives a name its cluster and namespace, as far as the report needs them. */
function qualified({ cluster, namespace }: Omit<Workload, 'workload'>, name: string): string {
  return `${hasManyClusters ? `${cluster}: ` : ''}${namespace && `${namespace}/`}${name}`;
}

export const workloadName = (it: Workload): string => qualified(it, it.workload || '(no workload)');

export const nodeName = ({ cluster, node }: Version): string =>
  qualified({ cluster, namespace: '' }, node || '(no node)');

export const objectName = (it: Omit<Workload, 'workload'> & Pick<Version, 'kind' | 'name'>): string =>
  `${it.kind} ${qualified(it, it.name)}`;

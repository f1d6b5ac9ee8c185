import { counted, formatCount } from '../../../lambda/text.js';
import { formatDuration } from '../../../lambda/time.js';
import { decodeVersions, type ReportData, TEXT_FIELDS, type Version } from '../data.js';
import { axisFor, groupBy, isWarning, latestOfEach, occurrencesBetween } from './analysis.js';
import { drawLanes, drawTimeline } from './charts.js';
import { clock, element, find, setText } from './dom.js';
import { type Qualify, showEvents, showTopWarnings } from './tables.js';

const MAX_LANES = 20;
const SELECTS = ['cluster', 'namespace', 'type', 'reason'] as const;

const data: ReportData = JSON.parse(find('#data').textContent ?? '');
const all = decodeVersions(data);
const form = find<HTMLFormElement>('#filters');
const control = (name: string): HTMLInputElement => form.elements.namedItem(name) as HTMLInputElement;
const valuesOf = (name: (typeof SELECTS)[number]): string[] => [...new Set(all.flatMap((it) => it[name] || []))].sort();
const hasManyClusters = valuesOf('cluster').length > 1;
const qualify: Qualify = ({ cluster, namespace }, name) =>
  `${hasManyClusters ? `${cluster}: ` : ''}${namespace && `${namespace}/`}${name}`;

let searchTexts: string[] | undefined;

function timeIn(name: 'from' | 'to'): number | undefined {
  const time = Date.parse(`${control(name).value}Z`);
  return Number.isNaN(time) ? undefined : time + (name === 'to' ? 999 : 0);
}

function matching(): Version[] {
  const words = control('search').value.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length > 0)
    searchTexts ??= all.map((it) =>
      TEXT_FIELDS.map((name) => it[name])
        .join('/')
        .toLowerCase(),
    );
  const chosen = SELECTS.map((name) => [name, control(name).value] as const).filter(([, value]) => value !== '');
  const [from = -Infinity, to = Infinity] = [timeIn('from'), timeIn('to')];
  return all.filter(
    (it, index) =>
      it.time >= from &&
      (it.time <= to || occurrencesBetween(it, from, to + 1) > 0) &&
      chosen.every(([name, value]) => it[name] === value) &&
      words.every((word) => searchTexts?.[index]?.includes(word)),
  );
}

function set(values: Record<string, string>): void {
  for (const [name, value] of Object.entries(values)) control(name).value = value;
  render();
}

function render(): void {
  const versions = matching();
  const latest = latestOfEach(versions);
  const axis = axisFor(versions, timeIn('from') ?? data.since, timeIn('to') ?? data.until, data.gaps);
  const sum = (list: Version[]): number => list.reduce((total, { occurrences }) => total + occurrences, 0);
  const [total, warnings] = [counted(sum(versions), 'occurrence'), counted(sum(versions.filter(isWarning)), 'warning')];
  const charted = versions.filter(({ time, span }) => time >= axis.start && time - span < axis.end);
  const spilt = charted.reduce((total, it) => total + it.occurrences - occurrencesBetween(it, axis.start, axis.end), 0);
  const aside = spilt > 0 ? `. About ${formatCount(spilt)} of the occurrences came before or after the time shown` : '';
  setText('#totals', `${counted(latest.length, 'Event')}, ${total}, of which ${warnings}${aside}`);

  const outside = versions.length - charted.length;
  setText(
    '#step',
    `in bars of ${formatDuration(axis.step)}${outside ? `, less ${counted(outside, 'record')} far off in time` : ''}`,
  );
  const onZoom = (from: number, to: number): void => set({ from: clock(from), to: clock(to) });
  const frame = { axis, gaps: data.gaps, onZoom };
  drawTimeline(versions, frame);

  const byNode = control('lane').value === 'node';
  const lanes = groupBy(versions, (it) =>
    byNode ? it.node && qualify({ ...it, namespace: '' }, it.node) : qualify(it, it.workload),
  );
  setText('#lanes-shown', lanes.length > MAX_LANES ? `the ${MAX_LANES} of ${lanes.length} with the most warnings` : '');
  drawLanes(lanes.slice(0, MAX_LANES), frame);

  showTopWarnings(versions, qualify, ({ cluster, namespace, type, reason, workload }) => {
    set({ cluster, namespace, type, reason, search: workload });
    control('search').focus();
  });
  const rows = control('allVersions').checked ? versions : latest;
  showEvents(control('newestFirst').checked ? rows.toReversed() : rows, qualify);
}

document.title = data.title;
setText('#title', data.title);
const range = [
  data.since !== undefined && `from ${clock(data.since)}`,
  data.until !== undefined && `until ${clock(data.until)}`,
];
const about = [...range, ...data.filters, `made by kube-logbook at ${clock(data.createdAt)}`, 'all times are UTC'];
setText('#about', about.filter(Boolean).join(' · '));
find('#warnings').append(...data.warnings.map((warning) => element('li', warning)));
for (const name of SELECTS) {
  for (const value of ['', ...valuesOf(name)])
    control(name).append(Object.assign(element('option', value || 'All'), { value }));
}
(control('cluster').parentElement as HTMLElement).hidden = !hasManyClusters;
control('allVersions').defaultChecked = data.allVersions;

// Typing and resizing come in bursts, and only the last of one is worth drawing.
let pending: number | undefined;
function renderSoon(): void {
  clearTimeout(pending);
  pending = setTimeout(render, 60);
}
for (const type of ['input', 'reset', 'resize']) addEventListener(type, renderSoon);
matchMedia('screen and (prefers-color-scheme: dark)').addEventListener('change', render);
form.addEventListener('submit', (event) => event.preventDefault());
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === control('search')) return;
  event.preventDefault();
  control('search').focus();
});
render();

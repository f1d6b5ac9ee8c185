import {
  BarController,
  BarElement,
  BubbleController,
  Chart,
  type ChartConfiguration,
  Legend,
  LinearScale,
  type Plugin,
  PointElement,
  type Scale,
  Tooltip,
  type TooltipItem,
} from 'chart.js';
import { formatCount, printable } from '../../../lambda/text.js';
import { DAY, MINUTE } from '../../../lambda/time.js';
import type { ReportData, Version } from '../data.js';
import { type Axis, barsOf, type Group, isWarning, stepFor } from './analysis.js';
import { clock, find } from './dom.js';

Chart.register(BarController, BarElement, BubbleController, Legend, LinearScale, PointElement, Tooltip);

/** Both charts give their labels this much, so that their time axes line up. */
const LABEL_WIDTH = 210;
const LANE_HEIGHT = 24;

export interface Frame {
  axis: Axis;
  gaps: ReportData['gaps'];
  onZoom(from: number, to: number): void;
}

const colour = (name: string): string => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** Warnings sit just above their lane's line and the rest just below it, so that neither hides the other. */
const SERIES = [
  { label: 'Warning', tint: 'warning', holds: isWarning, offset: -1 / 6 },
  { label: 'Normal', tint: 'normal', holds: (it: Version) => !isWarning(it), offset: 1 / 6 },
];

export function drawTimeline(versions: Version[], frame: Frame): void {
  const { start, end, step } = frame.axis;
  const barThickness = Math.max(1, ((find('#timeline').clientWidth - LABEL_WIDTH) * step) / (end - start) - 2);
  const datasets = SERIES.map(({ label, tint, holds }) => ({
    label,
    backgroundColor: colour(tint),
    barThickness,
    data: barsOf(versions.filter(holds), frame.axis).map(([x, y]) => ({ x, y, occurrences: y })),
  }));
  draw('#timeline', 'bar', datasets, frame, { stacked: true, ticks: { precision: 0, maxTicksLimit: 5 } });
}

export function drawLanes(lanes: [string, Group][], frame: Frame): void {
  const radius = (occurrences: number): number => Math.min(7, 2.5 + Math.log10(occurrences + 1) * 1.5);
  const datasets = SERIES.map(({ label, tint, holds, offset }) => ({
    label,
    backgroundColor: colour(tint),
    borderWidth: 0,
    data: lanes.flatMap(([, { versions }], lane) =>
      barsOf(versions.filter(holds), frame.axis).map(([x, occurrences]) => ({
        x,
        y: lane + offset,
        occurrences,
        r: radius(occurrences),
      })),
    ),
  }));
  const label = (index: number): string =>
    printable(lanes[index]?.[0] ?? '').replace(/^(.{14}).{2,}(.{15})$/s, '$1…$2');
  find('#lanes').style.height = `${Math.max(1, lanes.length) * LANE_HEIGHT + 40}px`;
  find('#lanes canvas').ariaLabel = `Lanes for ${lanes.map(([name]) => name).join(', ') || 'nothing'}`;
  draw('#lanes', 'bubble', datasets, frame, {
    reverse: true,
    min: -0.6,
    max: Math.max(1, lanes.length) - 0.4,
    afterBuildTicks: (scale: Scale) => Object.assign(scale, { ticks: lanes.map((_, value) => ({ value })) }),
    ticks: { autoSkip: false, callback: label },
  });
}

function draw(box: string, type: 'bar' | 'bubble', datasets: object[], frame: Frame, y: object): void {
  const canvas = find<HTMLCanvasElement>(`${box} canvas`);
  const { axis, gaps, onZoom } = frame;
  Object.assign(Chart.defaults, { color: colour('muted'), borderColor: colour('line') });
  const middleOf = (item: TooltipItem<'bar'> | undefined): number => item?.parsed.x ?? 0;
  const callbacks = {
    title: ([item]: TooltipItem<'bar'>[]) => `From ${clock(middleOf(item) - axis.step / 2)} UTC. Click to zoom in.`,
    label: ({ dataset, raw }: TooltipItem<'bar'>) => `${dataset.label}: ${formatCount((raw as Version).occurrences)}`,
  };
  const options = {
    animation: false,
    maintainAspectRatio: false,
    layout: { autoPadding: false, padding: { right: 30 } },
    scales: {
      x: timeScale(axis),
      y: { ...y, afterFit: (scale: Scale) => Object.assign(scale, { width: LABEL_WIDTH }) },
    },
    plugins: { legend: { display: type === 'bar', align: 'end', labels: { boxWidth: 12 } }, tooltip: { callbacks } },
    onClick(_: unknown, [hit]: { datasetIndex: number; index: number }[]) {
      const point = hit && (datasets[hit.datasetIndex] as { data: { x: number }[] }).data[hit.index];
      // Not at once: the zoom destroys the chart that is still handling the click.
      if (point) setTimeout(onZoom, 0, point.x - axis.step / 2, point.x + axis.step / 2 - 1);
    },
  };
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, { type, data: { datasets }, options, plugins: [shading(gaps)] } as unknown as ChartConfiguration);
}

function timeScale({ start, end }: Axis): object {
  const step = stepFor(end - start, 10);
  const first = Math.ceil(start / step) * step;
  const ticks = Array.from({ length: (end - first) / step + 1 }, (_, index) => ({ value: first + index * step }));
  const [from, to] = step >= DAY ? [0, 10] : [end - start > DAY / 2 ? 5 : 11, step < MINUTE ? 19 : 16];
  return {
    type: 'linear',
    min: start,
    max: end,
    stacked: true,
    offset: false,
    grid: { offset: false },
    afterBuildTicks: (scale: Scale) => Object.assign(scale, { ticks }),
    ticks: { maxRotation: 0, callback: (time: number) => clock(time).slice(from, to) },
  };
}

function shading(gaps: ReportData['gaps']): Plugin {
  return {
    id: 'gaps',
    beforeDatasetsDraw({ ctx, chartArea, scales }) {
      for (const { start, end, reason } of gaps) {
        const left = Math.max(chartArea.left, scales.x?.getPixelForValue(start) ?? 0);
        const width = Math.min(chartArea.right, scales.x?.getPixelForValue(end) ?? 0) - left;
        if (width < 0) continue;
        ctx.fillStyle = colour('gap');
        ctx.fillRect(left, chartArea.top, Math.max(2, width), chartArea.height);
        ctx.fillStyle = colour('text');
        const label = [`gap: ${reason}`, 'gap'].find((it) => ctx.measureText(it).width + 8 < width);
        if (label) ctx.fillText(label, left + 4, chartArea.top + 12);
      }
    },
  };
}

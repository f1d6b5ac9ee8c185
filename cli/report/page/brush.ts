// Choosing bars to zoom into, by mouse, finger or keyboard.

import { formatUtc } from '../../../lambda/time.js';
import { type Axis, type Bar, percentAt } from './axis.js';
import { describeCounts } from './charts.js';
import { find, setText } from './dom.js';
import { wholeSecond } from './report.js';
import { zoomOut, zoomTo } from './view.js';

const HINT = 'Drag across a chart to zoom in.';
const KEYS_HINT = 'The arrow keys choose a bar, and with Shift several. Enter zooms in, and Backspace out.';
const ARROWS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

/** Indexes of bars. `head` is the end that moves. */
interface Brush {
  anchor: number;
  head: number;
}

const charts = find('#charts');
const timeline = find('#timeline');

/** Replaces the handlers of the charts that were drawn before. */
export function attachBrush(bars: Bar[], axis: Axis): void {
  let brush: Brush | undefined;
  let dragged: Element | undefined;

  function show(next: Brush | undefined): void {
    brush = next;
    charts.classList.toggle('brushing', next !== undefined);
    if (!next) {
      setText('#readout', timeline.matches(':focus-visible') ? KEYS_HINT : HINT);
      return;
    }
    const [first, last] = endsOf(next);
    const percent = (index: number): number => percentAt(axis.start + index * axis.step, axis);
    charts.style.setProperty('--brush-left', `${percent(first)}%`);
    charts.style.setProperty('--brush-right', `${100 - percent(last + 1)}%`);
    const { from, to, ...counts } = joined(bars, next);
    setText('#readout', `${formatUtc(from)} to ${formatUtc(to)}: ${describeCounts(counts)}`);
  }

  function zoomIn(chosen: Brush): void {
    const { from, to } = joined(bars, chosen);
    zoomTo({ from, to });
  }

  const clamp = (index: number): number => Math.min(bars.length - 1, Math.max(0, index));
  const plotOf = ({ target }: Event): Element | undefined =>
    (target as Element).closest('.zoomable .plot') ?? undefined;

  function follow({ clientX }: PointerEvent, plot: Element, anchor?: number): void {
    const { left, width } = plot.getBoundingClientRect();
    const head = clamp(Math.floor(((clientX - left) / width) * bars.length));
    show({ anchor: anchor ?? head, head });
  }

  function cancel(): void {
    dragged = undefined;
    show(undefined);
  }

  charts.onpointerdown = (event) => {
    dragged = event.button === 0 ? plotOf(event) : undefined;
    if (!dragged) return;
    dragged.setPointerCapture(event.pointerId);
    follow(event, dragged);
  };
  charts.onpointermove = (event) => {
    const plot = dragged ?? plotOf(event);
    if (plot) follow(event, plot, dragged && brush?.anchor);
    else if (brush) show(undefined);
  };
  charts.onpointerup = ({ pointerType }) => {
    const chosen = dragged && brush;
    dragged = undefined;
    // A finger cannot hover, so its tap only reads the bar.
    if (chosen && (pointerType !== 'touch' || chosen.anchor !== chosen.head)) zoomIn(chosen);
  };
  charts.onpointerleave = ({ pointerType }) => pointerType === 'touch' || cancel();
  charts.onpointercancel = cancel;

  timeline.onfocus = () => show(brush);
  timeline.onblur = () => dragged ?? cancel();
  timeline.onkeydown = (event) => {
    if (event.target !== timeline || event.altKey || event.ctrlKey || event.metaKey) return;
    const move = ARROWS[event.key];
    if (move) {
      const head = clamp(brush ? brush.head + move : move > 0 ? 0 : bars.length);
      show({ anchor: event.shiftKey && brush ? brush.anchor : head, head });
    } else if (event.key === 'Enter' && brush) zoomIn(brush);
    else if (event.key === 'Backspace') zoomOut();
    else if (event.key === 'Escape') cancel();
    else return;
    event.preventDefault();
  };
  cancel();
}

function endsOf({ anchor, head }: Brush): [number, number] {
  return [Math.min(anchor, head), Math.max(anchor, head)];
}

function joined(bars: Bar[], brush: Brush): { from: number; to: number; warnings: number; others: number } {
  const [first, last] = endsOf(brush);
  const chosen = bars.slice(first, last + 1);
  return {
    from: wholeSecond((chosen[0] as Bar).start),
    to: wholeSecond((chosen.at(-1) as Bar).end - 1),
    warnings: chosen.reduce((sum, { warnings }) => sum + warnings, 0),
    others: chosen.reduce((sum, { others }) => sum + others, 0),
  };
}

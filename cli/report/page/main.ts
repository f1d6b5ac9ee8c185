import { counted, formatCount } from '../../../lambda/text.js';
import { formatUtc } from '../../../lambda/time.js';
import { axisFor, barsOf, narrowScreen } from './axis.js';
import { attachBrush } from './brush.js';
import { drawLanes, drawTimeline } from './charts.js';
import { setUpControls, showControls } from './controls.js';
import { excerpt, find, jumpTo, setText, showNotices } from './dom.js';
import { afterClick } from './press.js';
import { report } from './report.js';
import { type Selection, select, total } from './selection.js';
import { showSummary } from './summary.js';
import { showEvents, showTopWarnings } from './tables.js';
import { currentView, FIRST_VIEW, fromAddress, onNavigate, toAddress, type View } from './view.js';

/** Keys come in bursts, and only the last of one is worth drawing. */
const TYPING_PAUSE = 60;

let pending: number | undefined;
let drawn: { address: string; selection: Selection } | undefined;

function showHeader(): void {
  const { title, since, until, filters, createdAt, warnings } = report;
  document.title = title;
  setText('#title', title);
  const range = [since !== undefined && `from ${formatUtc(since)}`, until !== undefined && `until ${formatUtc(until)}`];
  const about = [...range, ...filters, `made by kube-logbook at ${formatUtc(createdAt)}`, 'all times are UTC'];
  setText('#about', about.filter(Boolean).join(' · '));
  showNotices('#warnings', warnings);
  find('#skip').onclick = () => jumpTo('#events-title');
}

function show(isTyped: boolean): void {
  const { view, ignored } = fromAddress(location.hash);
  const complaint = `This part of the address makes no sense here, and is not applied: ${excerpt(ignored.join(', '))}`;
  setText('#address-fault', ignored.length > 0 ? complaint : '');
  showControls(view);
  clearTimeout(pending);
  if (isTyped) pending = setTimeout(showResults, TYPING_PAUSE, view);
  else showResults(view);
}

function showResults(view: View): void {
  const { page, order, versions } = FIRST_VIEW;
  const address = toAddress({ ...view, page, order, versions });
  // What only the table depends on costs no new count.
  if (drawn?.address !== address) {
    drawn = { address, selection: select(view) };
    showTotals(drawn.selection);
    drawCharts(view, drawn.selection);
    showTopWarnings(drawn.selection);
  }
  showEvents(view, drawn.selection);
}

function showTotals({ events, versions, warnings }: Selection): void {
  const counts = `${counted(total(versions), 'occurrence')}, of which ${counted(total(warnings), 'warning')}`;
  setText('#totals', `${counted(events.length, 'Event')}, ${counts}`);
  const outside = events.reduce((sum, { version, occurrences }) => sum + Math.max(0, version.count - occurrences), 0);
  setText('#outside', outside > 0 ? `Of their counts, about ${formatCount(outside)} more came before or after.` : '');
}

function drawCharts(view: View, selection: Selection): void {
  const axis = axisFor(view);
  const bars = barsOf(selection.versions, axis);
  drawTimeline(bars, axis, selection);
  drawLanes(view.lanes, axis, selection);
  attachBrush(bars, axis);
}

showHeader();
showSummary();
setUpControls();
onNavigate((isTyped) => afterClick(() => show(isTyped)));
narrowScreen.addEventListener('change', () => drawn && drawCharts(currentView(), drawn.selection));
show(false);

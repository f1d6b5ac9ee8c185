import { printable } from '../../../lambda/text.js';
import { formatUtc, normalizeTime } from '../../../lambda/time.js';

export type Content = string | (HTMLElement | string)[];

export function find<T extends HTMLElement>(selector: string): T {
  return document.querySelector(selector) as T;
}

/** The only way that text gets into the page. It is never parsed as markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  content: Content = [],
  className = '',
): HTMLElementTagNameMap[Tag] {
  const result = document.createElement(tag);
  result.append(...[content].flat().map((it) => (typeof it === 'string' ? printable(it) : it)));
  if (className) result.className = className;
  return result;
}

export function button(content: Content, onClick: () => void, className = 'link'): HTMLButtonElement {
  const result = element('button', content, className);
  result.type = 'button';
  result.addEventListener('click', onClick);
  return result;
}

export function setText(selector: string, text: string): void {
  find(selector).textContent = printable(text);
}

export function withTitle<T extends HTMLElement>(target: T, title: string): T {
  target.title = printable(title);
  return target;
}

/** With no action it is greyed, but not `disabled`, which would take the keyboard's focus away. */
export function setAction(selector: string, action: (() => void) | undefined): void {
  find(selector).ariaDisabled = String(!action);
  find(selector).onclick = action ?? null;
}

export function jumpTo(selector: string): void {
  find(selector).focus({ preventScroll: true });
  find(selector).scrollIntoView();
}

/** They are worded for a terminal, and here take the page's form of a time. */
export function showNotices(selector: string, notices: string[]): void {
  const readable = (time: string): string => (normalizeTime(time) ? formatUtc(time) : time);
  find(selector).append(...notices.map((it) => element('li', it.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, readable))));
}

export function fillTable(selector: string, rows: HTMLElement[], otherwise: string): void {
  const colSpan = find(`${selector} thead tr`).childElementCount;
  const empty = element('tr', [Object.assign(element('td', otherwise, 'muted message'), { colSpan })]);
  find(`${selector} tbody`).replaceChildren(...(rows.length > 0 ? rows : [empty]));
}

/** The start of a message, on one line. */
export function excerpt(message: string | null): string {
  return (message ?? '')
    .trim()
    .replace(/\s*[\n\t]\s*/g, ' ')
    .replace(/^(.{240}).+/su, '$1…');
}

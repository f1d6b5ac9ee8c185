import { printable } from '../../../lambda/text.js';

export function find<T extends HTMLElement>(selector: string): T {
  return document.querySelector(selector) as T;
}

/** The only way that text gets into the page. It is never parsed as markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  content: string | HTMLElement[],
  className = '',
): HTMLElementTagNameMap[Tag] {
  const result = document.createElement(tag);
  result.append(...(typeof content === 'string' ? [printable(content)] : content));
  result.className = className;
  return result;
}

export function setText(selector: string, text: string): void {
  find(selector).textContent = printable(text);
}

/** `2026-12-25 04:05:06`, in UTC. */
export function clock(time: number): string {
  return new Date(time).toISOString().slice(0, -5).replace('T', ' ');
}

// The alerts that wait for their destinations. They are numbered, and a destination's cursor says how far it has come.

import * as z from 'zod';
import { groupBy } from '../../lists.js';
import { DAY } from '../../time.js';
import { storedList } from '../counts.js';
import type { Addressed } from './engine.js';
import { foldStorms, type Storm } from './storms.js';

export interface Notice extends Addressed {
  number: number;
  queuedAt: number;
}

export const outboxSchema = z.object({
  /** That of the newest notice. */
  number: z.int().min(0),
  notices: storedList<Notice>(),
  storms: storedList<[destination: string, storms: Storm[]]>(),
  /** The last notice that waited too long for a destination, which has yet to learn that. */
  dropped: storedList<[destination: string, number: number]>(),
});

export type Outbox = z.output<typeof outboxSchema>;

export const EMPTY_OUTBOX: Outbox = { number: 0, notices: [], storms: [], dropped: [] };

/** One destination that is gone for good must not fill the memory of all. */
const MAX_WAIT = 7 * DAY;
const MAX_NOTICES = 250_000;

export const WAITED_TOO_LONG = 'its alerts had waited for over a week, or behind 250,000 others.';

export function enqueue(outbox: Outbox, said: readonly Addressed[], pagers: ReadonlySet<string>, now: number): Outbox {
  const storms = new Map(outbox.storms);
  const plain = said.map(({ alert, to }) => ({ alert, to: to.filter((name) => !pagers.has(name)) }));
  const paged = [...groupBy(said, ({ to }) => to.filter((name) => pagers.has(name)))].flatMap(([pager, own]) => {
    const folded = foldStorms(
      storms.get(pager) ?? [],
      own.map(({ alert }) => alert),
    );
    storms.set(pager, folded.storms);
    return folded.alerts.map((alert) => ({ alert, to: [pager] }));
  });
  const fresh = [...plain, ...paged].filter(({ to }) => to.length > 0);
  const all = [
    ...outbox.notices,
    ...fresh.map((it, index) => ({ ...it, number: outbox.number + index + 1, queuedAt: now })),
  ];

  const mustGo = ({ queuedAt }: Notice, index: number): boolean =>
    now - queuedAt > MAX_WAIT || all.length - index > MAX_NOTICES;
  const dropped = new Map(outbox.dropped);
  for (const { to, number } of all.filter(mustGo)) for (const name of to) dropped.set(name, number);
  return {
    number: outbox.number + fresh.length,
    notices: all.filter((it, index) => !mustGo(it, index)),
    storms: [...storms].filter(([, own]) => own.length > 0),
    dropped: [...dropped],
  };
}

/** `done` has, by destination, the number up to which it needs nothing more. */
export function withoutDone(outbox: Outbox, done: ReadonlyMap<string, number>): Outbox {
  const waitsFor = (name: string, number: number): boolean => (done.get(name) ?? 0) < number;
  const notices = outbox.notices.map((it) => ({ ...it, to: it.to.filter((name) => waitsFor(name, it.number)) }));
  return {
    ...outbox,
    notices: notices.filter(({ to }) => to.length > 0),
    dropped: outbox.dropped.filter(([name, number]) => waitsFor(name, number)),
  };
}

// What the user should know of a file that was imported.

import { DEFAULT_FIRST_DAY, EARLIEST_PROJECTED_DAY } from '../../lambda/log/keys.js';
import { counted } from '../../lambda/text.js';
import { DAY, dayOf } from '../../lambda/time.js';
import { note } from '../terminal.js';

export function warnOfUnprojected(name: string, days: string[]): void {
  const first = days[0] ?? EARLIEST_PROJECTED_DAY;
  const last = days.at(-1) ?? '';
  if (first < EARLIEST_PROJECTED_DAY) {
    note(
      `${name} has Events of ${first}. Compaction takes Athena back only to ${EARLIEST_PROJECTED_DAY}: deploy with -c firstDay=${first} to reach them.`,
    );
  } else if (first < DEFAULT_FIRST_DAY) {
    note(
      `${name} has Events of ${first}. Athena reaches them after the next compaction, or with compact=false, after a deploy with -c firstDay=${first}.`,
    );
  }
  if (last > dayOf(Date.now() + DAY)) {
    note(`${name} has Events of ${last}. Athena's projection ends tomorrow, and will not reach them before that day.`);
  }
}

export function warnOfLabels(name: string, labelled: number, importedBefore: number): void {
  if (labelled === 0) {
    note(`${name}: no Event has any of these labels in involvedObject.labels, where an exporter would put them.`);
  } else if (importedBefore > 0) {
    note(
      `${name}: ${counted(importedBefore, 'version')} had been imported before, and got no labels now. If they have none, delete those imports from the archive, and import again.`,
    );
  }
}

export function warnOfTimeless(name: string, count: number): void {
  if (count === 0) return;
  note(
    `${name}: no time was found in ${counted(count, 'Event')}, so no question with --since will find them. Times are read from lastTimestamp, firstTimestamp, eventTime, series and creationTimestamp.`,
  );
}

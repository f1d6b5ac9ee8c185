// To press the mouse ends the typing in an input, which redraws the page. The click is lost if what was pressed has
// been replaced or moved by the time of the release.

let isPressed = false;
let waiting: (() => void) | undefined;

/** Draws at once, or else after the click that is under way. A later call takes the place of one that waits. */
export function afterClick(draw: () => void): void {
  waiting = isPressed ? draw : undefined;
  if (!isPressed) draw();
}

function press({ button, target }: MouseEvent): void {
  // A menu keeps the release to itself.
  isPressed = button === 0 && !(target instanceof HTMLSelectElement);
}

function release(): void {
  isPressed = false;
  setTimeout(() => waiting && afterClick(waiting));
}

addEventListener('mousedown', press, true);
// A tap sends the mouse's events after its own, and a drag of text sends no release.
for (const type of ['pointerup', 'mouseup', 'dragend']) addEventListener(type, release, true);

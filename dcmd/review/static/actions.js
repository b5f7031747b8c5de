// What each key and tap does.

import { $ } from "./common.js";
import * as grid from "./grid.js";
import * as photos from "./photos.js";
import * as slideshow from "./slideshow.js";
import { categoryAt } from "./tile.js";
import * as viewer from "./viewer.js";

const EDITS = { a: "accept", d: "decline", l: "left", r: "right", u: "undo" };
const VERDICTS = ["accept", "decline"];

let anchor = 0; // where a range that Shift selects begins

// Changes the selected photos, or else the one under the cursor.
function edit(action, category) {
  const isVerdict = VERDICTS.includes(action);
  const isMany = grid.selected.size > 0 && !viewer.isOpen();
  const indexes = isMany ? [...grid.selected].sort((a, b) => a - b) : [grid.cursor];
  const question = `Restore the originals of ${indexes.length} photos? Your own changes go too.`;
  if (action === "undo" && indexes.length > 1 && !confirm(question)) return;
  photos.change(indexes.map((index) => grid.ids[index]), action, category);
  if (isMany && isVerdict) selectNone();
  else if (isVerdict) step(1);
}

function step(by) {
  if (viewer.isOpen()) viewer.move(by);
  else grid.setCursor(grid.cursor + by, true);
}

function selectRange(from, to) {
  for (let index = Math.min(from, to); index <= Math.max(from, to); index++) grid.selected.add(index);
  grid.draw();
}

function selectSection() {
  const { first, ids } = grid.sectionAt(grid.cursor);
  selectRange(first, first + ids.length - 1);
}

function playSection() {
  const section = grid.sectionAt(grid.cursor);
  slideshow.play(section, grid.cursor - section.first);
}

function selectNone() {
  grid.selected.clear();
  grid.draw();
}

function toggle() {
  if (!grid.selected.delete(grid.cursor)) grid.selected.add(grid.cursor);
  anchor = grid.cursor;
  grid.draw();
}

function editTile(tile, action, category) {
  photos.change([grid.ids[tile.dataset.index]], action, category);
}

document.addEventListener("click", (event) => {
  if (event.detail) event.target.closest("button, a")?.blur(); // Or Space would press it again.
  const button = event.target.closest("[data-action]");
  if (!button || slideshow.isOpen()) return;
  const { action } = button.dataset;
  const holder = button.closest("[data-index]");
  if (!grid.selected.size) anchor = Math.max(grid.cursor, 0);
  if (holder) grid.setCursor(Number(holder.dataset.index));

  if (action === "open" || action === "select") {
    const isSelecting = action === "select" || grid.selected.size || event.ctrlKey || event.metaKey;
    if (event.shiftKey) selectRange(anchor, grid.cursor);
    else if (isSelecting) toggle();
    else viewer.open();
  } else if (action === "category" || Object.values(EDITS).includes(action)) {
    if (holder) editTile(holder, action);
    else edit(action, button.value);
  } else {
    const others = {
      section: selectSection,
      play: playSection,
      previous: () => step(-1),
      next: () => step(1),
      close: viewer.isOpen() ? viewer.close : selectNone,
      stop: photos.stop,
      help: () => $("#help").showModal(),
    };
    others[action]?.();
  }
});

$("#grid").addEventListener("change", ({ target }) => {
  editTile(target.closest(".tile"), "category", target.value);
  target.blur();
});

document.addEventListener("keydown", (event) => {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const isPressing = [" ", "Enter"].includes(key) && event.target.matches("button, a");
  const isElsewhere = slideshow.isOpen() || $("#help").open || event.target.matches("select, option");
  if (isPressing || isElsewhere || event.altKey) return;
  const command = event.ctrlKey || event.metaKey ? key === "a" && selectSection : commandFor(key, event);
  if (key === "?") $("#help").showModal();
  if (!command || !grid.ids.length) return;
  event.preventDefault();
  const hadCursor = grid.cursor >= 0;
  if (!hadCursor) grid.setCursor(grid.firstInView(), true);
  if (hadCursor || !key.startsWith("Arrow")) command();
});

function commandFor(key, { shiftKey, repeat }) {
  const goTo = (where) => () => {
    const from = grid.cursor;
    if (viewer.isOpen()) return viewer.move(where() - from);
    grid.setCursor(where(), true);
    if (shiftKey) selectRange(from, grid.cursor);
  };
  // A key that is held down, or meets a cursor out of sight, would change photos unseen.
  const editing = (action, category) => () => {
    if (repeat) return;
    if (viewer.isOpen() || grid.selected.size || grid.isCursorInView()) edit(action, category);
    else grid.setCursor(grid.cursor, true);
  };
  if (key in EDITS) return editing(EDITS[key]);
  if (/^[1-9]$/.test(key) && categoryAt(key - 1)) return editing("category", categoryAt(key - 1));
  const view = viewer.isOpen() ? viewer.close : viewer.open;
  return {
    ArrowLeft: goTo(() => grid.cursor - 1),
    ArrowRight: goTo(() => grid.cursor + 1),
    ArrowUp: goTo(() => grid.neighbour(-1)),
    ArrowDown: goTo(() => grid.neighbour(1)),
    Home: goTo(() => 0),
    End: goTo(() => grid.ids.length - 1),
    " ": view,
    Enter: view,
    x: toggle,
    s: playSection,
    Escape: viewer.isOpen() ? viewer.close : selectNone,
  }[key];
}

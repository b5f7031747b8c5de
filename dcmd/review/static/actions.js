// What each key and tap does in the grid and the large view.

import { change, reasonOf } from "./changes.js";
import { $, onAction } from "./common.js";
import * as dialogs from "./dialogs.js";
import * as grid from "./grid.js";
import { categoryForKey, openMenu } from "./keywords.js";
import { toast } from "./messages.js";
import * as photos from "./photos.js";
import * as sheet from "./sheet.js";
import * as slideshow from "./slideshow.js";
import * as viewer from "./viewer.js";

const EDITS = { a: "accept", d: "decline", l: "left", r: "right", u: "undo" };
const VERDICTS = ["accept", "decline"];
const TURNS = ["left", "right"];

let anchor = 0; // where a range that Shift selects begins
let isSelectionUsed = false;

const edit = (action, category) => (grid.selected.size && !viewer.isOpen() ? editSelection : editCursor)(action, category);

// A selection ends with its change. Only a turn keeps it, until the next click, since one may follow.
function editSelection(action, category) {
  const ids = [...grid.selected].sort((a, b) => a - b).map((index) => grid.ids[index]);
  const question = `Restore the originals of ${ids.length} photos? Your own changes go too.`;
  if (action === "undo" && ids.length > 1 && !confirm(question)) return;
  change(ids, action, category);
  if (TURNS.includes(action)) isSelectionUsed = true;
  else selectNone();
}

function editCursor(action, category) {
  const photo = photos.get(grid.ids[grid.cursor]);
  if (!photo || (viewer.isOpen() && !viewer.showsPhoto())) return;
  if (photo.trouble) return toast(`${photo.name}: ${reasonOf(photo)}`, "failed");
  change([photo.id], action, category);
  if (VERDICTS.includes(action)) step(1);
}

function step(by) {
  if (viewer.isOpen()) viewer.move(by);
  else grid.setCursor(grid.cursor + by, true);
}

function selectRange(from, to) {
  for (let index = Math.min(from, to); index <= Math.max(from, to); index++) grid.selected.add(index);
  isSelectionUsed = false;
  grid.draw();
}

function selectSection() {
  const { first, ids } = grid.sectionAt(grid.cursor);
  selectRange(first, first + ids.length - 1);
}

function selectNone() {
  grid.selected.clear();
  isSelectionUsed = false;
  grid.draw();
}

function toggle() {
  if (!grid.selected.delete(grid.cursor)) grid.selected.add(grid.cursor);
  anchor = grid.cursor;
  isSelectionUsed = false;
  grid.draw();
}

function playSection() {
  const section = grid.sectionAt(grid.cursor);
  slideshow.play(section, grid.cursor - section.first);
}

const checkSection = () => grid.sectionAt(grid.cursor).waiting && sheet.open(grid.sectionAt(grid.cursor).ids);
const showHelp = () => dialogs.open($("#help"));

function pick(button, { shiftKey, ctrlKey, metaKey }) {
  if (shiftKey) selectRange(anchor, grid.cursor);
  else if (button.dataset.action === "select" || grid.selected.size || ctrlKey || metaKey) toggle();
  else viewer.open();
}

const forEachEdit = (handle) =>
  Object.fromEntries([...Object.values(EDITS), "category"].map((action) => [action, (button) => handle(action, button.value)]));

// A press in the grid first takes the cursor there.
$("#grid").addEventListener("click", ({ target }) => {
  const holder = target.closest("[data-action]")?.closest("[data-index]");
  if (!holder) return;
  if (isSelectionUsed) selectNone();
  if (!grid.selected.size) anchor = Math.max(grid.cursor, 0);
  grid.setCursor(Number(holder.dataset.index));
});
onAction($("#grid"), {
  ...forEachEdit((action) => change([grid.ids[grid.cursor]], action)),
  open: pick,
  select: pick,
  menu: () => openMenu(grid.ids[grid.cursor]),
  section: selectSection,
  play: playSection,
  sheet: checkSection,
});
onAction($("#selection"), { ...forEachEdit(editSelection), close: selectNone });
onAction($("#viewer"), { ...forEachEdit(editCursor), previous: () => step(-1), next: () => step(1) });
onAction($("aside"), { help: showHelp });

document.addEventListener("keydown", (event) => {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const isPressing = [" ", "Enter"].includes(key) && event.target.matches("button, a");
  const isElsewhere = event.target.matches("input") || ![undefined, $("#viewer")].includes(dialogs.topmost());
  if (isPressing || isElsewhere || event.altKey) return;
  const isControl = event.ctrlKey || event.metaKey;
  const general = !isControl && { "?": showHelp, "/": () => $("#search input").focus() }[key];
  const command = grid.ids.length && (isControl ? key === "a" && selectSection : commandFor(key, event));
  if (!general && !command) return;
  event.preventDefault();
  if (general) return general();
  const hadCursor = grid.cursor >= 0;
  if (!hadCursor) grid.setCursor(grid.firstInView(), true);
  if (hadCursor || !key.startsWith("Arrow")) command();
});

function commandFor(key, { shiftKey, repeat }) {
  const goTo = (where) => () => {
    const from = grid.cursor;
    if (viewer.isOpen()) return viewer.move(where() - from);
    if (isSelectionUsed) selectNone();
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
  if (categoryForKey(key)) return editing("category", categoryForKey(key));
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
    c: !viewer.isOpen() && checkSection,
    Escape: viewer.isOpen() ? viewer.close : selectNone,
  }[key];
}

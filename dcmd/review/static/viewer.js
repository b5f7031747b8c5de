// The large view of the photo under the grid's cursor.

import { $, ask, element, onSwipe, sentence, sleep } from "./common.js";
import * as grid from "./grid.js";
import * as photos from "./photos.js";
import { Picture } from "./picture.js";
import { showState } from "./tile.js";

const LINGER_MS = 150; // Paging faster than this fetches no originals.

const root = $("#viewer");
let picture = null;
let keywordsOf = null;

export const isOpen = () => root.open;
export const close = () => root.close();

export function open() {
  root.showModal();
  $(".stage", root).append($("#toast"));
  show();
}

export function move(step) {
  grid.setCursor(grid.cursor + step, true);
  if (grid.ids[grid.cursor] !== picture.id) show();
}

async function show() {
  picture?.cancel();
  const mine = (picture = new Picture($(".picture", root), grid.ids[grid.cursor]));
  const isCurrent = () => mine === picture && root.open;
  mine.frame.replaceChildren();
  await photos.load([mine.id]);
  update();
  if (isCurrent()) await mine.load("preview");
  await sleep(LINGER_MS);
  if (!isCurrent() || photos.get(mine.id)?.absence) return;
  const isShown = await mine.load("original");
  // Browsers cannot decode every JPEG, and a change may have overtaken the request.
  if (!isShown && isCurrent()) await mine.load("thumbnail");
}

function update() {
  const photo = root.open && photos.get(picture.id);
  if (!photo) return;
  if (picture.isOutdated(photo)) return show();
  showState(root, photo);
  picture.turn(photo);
  const when = { dateStyle: "medium", timeStyle: "short" };
  const taken = photo.taken && new Date(photo.taken.slice(0, 19)).toLocaleString([], when);
  const facts = [taken, photo.camera, `${photo.width} × ${photo.height}`, photo.folder];
  $("h2", root).textContent = photo.name;
  $(".facts", root).textContent = facts.filter(Boolean).join(" · ");
  $(".place", root).textContent = `${grid.cursor + 1} / ${grid.ids.length}`;
  $(".reason", root).textContent = sentence(photos.problem(photo.id) ?? photo.reason ?? "");
  for (const button of root.querySelectorAll(".categories button")) {
    button.ariaPressed = button.value === photo.category;
    button.disabled = Boolean(photo.absence);
  }
  showKeywords(photos.address(photo));
}

async function showKeywords(address) {
  if (address === keywordsOf) return;
  keywordsOf = address;
  $(".keywords", root).replaceChildren();
  const { keywords } = await ask(`${address}/keywords`).catch(() => ({ keywords: [] }));
  if (address !== keywordsOf) return;
  $(".keywords", root).replaceChildren(...keywords.map((textContent) => element("li", { textContent })));
}

root.addEventListener("close", () => {
  picture.cancel();
  $("#dock").prepend($("#toast"));
});
photos.events.addEventListener("change", update);
onSwipe($(".stage", root), move);

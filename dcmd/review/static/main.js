// Shows the card and view that the address names, and keeps them up to date.

import "./actions.js";
import { $, ask, count, sentence, sleep } from "./common.js";
import * as grid from "./grid.js";
import * as photos from "./photos.js";
import * as collections from "./collections.js";
import { setCategories } from "./tile.js";
import * as viewer from "./viewer.js";

const POLL_MS = 1500;
const TOAST_MS = { done: 2500, failed: 10000 };
const NOTHING_IN = {
  review: ["Nothing to check", "dcmd has turned no photo here, and doubts none."],
  all: ["No photos", ""],
  keywords: ["No keywords", "dcmd is sure of no subject in these photos."],
  events: ["No events", ""],
  similar: ["No similar photos", "Bursts, retakes and exact copies are grouped here."],
  colours: ["No colours", ""],
  blurred: ["No blurred photos found", ""],
};

let overview = null;
let listed = null; // { key, collection, isStale }: what the grid shows
let trouble = "";
let measuring = "";
let toastTimer = 0;

function place() {
  const [id, view] = location.hash.slice(1).split("/");
  const all = overview.collections;
  // Without a choice, follow the newest card for as long as that disturbs nobody.
  const kept = isInUse() ? listed?.collection?.id : undefined;
  const collection = all.find((collection) => collection.id === (id || kept)) ?? all[0];
  return { collection, view: Object.hasOwn(NOTHING_IN, view) ? view : "review" };
}

const isInUse = () => grid.cursor >= 0 || scrollY > 0 || Boolean($("dialog[open], .tile:hover"));

function drawFrame() {
  const absence = "This card is not inserted. Insert it to see its photos clearly and to change them.";
  const { collection, view } = overview ? place() : {};
  const notice = trouble || (collection && !collection.present ? absence : measuring);
  Object.assign($("#notice"), { textContent: notice, hidden: !notice });
  if (!overview) return;
  collections.draw(overview.collections, collection?.id, view);
  for (const link of $("#views").children) {
    link.href = `#${collection?.id ?? ""}/${link.dataset.view}`;
    link.ariaCurrent = link.dataset.view === view;
  }
  document.title = collection ? `${collection.waiting ? `(${collection.waiting}) ` : ""}${collection.name} · dcmd` : "dcmd";
  $("#daemon").textContent = overview.daemon ? "Watching for cards" : "The daemon is not running";
  $("#fresh").hidden = !listed?.isStale || !isInUse();
}

function showEmpty(title, hint = "") {
  $("#empty").hidden = !title;
  $("#empty h2").textContent = title;
  $("#empty p").textContent = hint;
}

async function list(isAskedFor = false) {
  const { collection, view } = place();
  const key = `${collection?.id}/${view}`;
  if (key !== listed?.key) {
    viewer.close();
    grid.show([]);
    showEmpty("Loading…");
  }
  const mine = (listed = { key, collection, isStale: false });
  measuring = "";
  drawFrame();
  if (!collection?.photos) return showEmpty("No photos yet", "Insert a card, or run dcmd on a folder.");
  try {
    const { sections, unmeasured = [] } = await ask(`/collections/${key}`);
    if (mine !== listed) return;
    if (grid.ids.length && !isAskedFor && isInUse()) return void (mine.isStale = true);
    grid.show(sections);
    showEmpty(...(sections.length ? [""] : NOTHING_IN[view]));
    if (unmeasured.some((id) => !measured.has(id))) await measure(mine, unmeasured);
  } catch (error) {
    if (mine !== listed) return;
    if (!grid.ids.length) showEmpty("This view cannot be shown", sentence(error.message));
    measuring = "";
    mine.isStale = true;
  }
}

const measured = new Set(); // A file that cannot be read stays unmeasured, and is tried only once.

async function measure(mine, ids) {
  if (!grid.ids.length) showEmpty("Measuring…");
  for (let done = 0; done < ids.length; ) {
    const { postponed } = await ask("/blur", { id: ids[done] });
    if (mine !== listed) return;
    if (!postponed) measured.add(ids[done++]);
    const progress = `Measuring sharpness: ${done.toLocaleString()} of ${count(ids.length, "photo")}`;
    measuring = postponed ? "Sharpness is measured once the daemon has finished." : progress;
    mine.isStale ||= !postponed && (done % 200 === 0 || done === ids.length);
    drawFrame();
    if (postponed) await sleep(POLL_MS);
  }
  measuring = "";
  if (!isInUse()) await list();
}

async function poll() {
  const before = overview;
  overview = await ask("/overview");
  setCategories(overview.categories, overview.labels);
  const { collection, view } = place();
  const presence = ({ revision, collections }) => `${revision} ${collections.map(({ present }) => present)}`;
  if (trouble) grid.retryPictures();
  if (before && (trouble || presence(before) !== presence(overview))) await photos.refresh(grid.shownIds());
  trouble = "";
  if (`${collection?.id}/${view}` !== listed?.key) return void list();
  const was = listed.collection;
  listed.isStale ||= collection?.photos !== was?.photos || collection?.waiting > was?.waiting;
  // Photos never move under a person's hands. Albums take too long to make anew for each photo.
  const isCheap = ["review", "all", "keywords"].includes(view) || collection?.progress?.state !== "working";
  if (listed.isStale && isCheap && !isInUse()) list();
}

photos.events.addEventListener("report", ({ detail: { text, failed, busy } }) => {
  const toast = $("#toast");
  clearTimeout(toastTimer);
  toast.hidden = !text;
  toast.classList.toggle("failed", Boolean(failed));
  $("p", toast).textContent = text;
  $("button", toast).hidden = !busy;
  if (!busy) toastTimer = setTimeout(() => (toast.hidden = true), TOAST_MS[failed ? "failed" : "done"]);
});
photos.events.addEventListener("change", drawFrame);
$("#fresh").addEventListener("click", () => list(true));
addEventListener("hashchange", () => overview && list());
addEventListener("beforeunload", (event) => photos.isSaving() && event.preventDefault());
addEventListener("unhandledrejection", ({ reason }) => {
  trouble = `${reason.message}.`;
  drawFrame();
});

for (;;) {
  const start = performance.now();
  if (!document.hidden || !overview) await poll().catch(({ message }) => (trouble = `${message}. Trying again…`));
  drawFrame();
  // A board that is slow to answer is asked less often.
  await sleep(Math.min(Math.max(POLL_MS, 8 * (performance.now() - start)), 5 * POLL_MS));
}

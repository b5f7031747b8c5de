// What the page knows of photos, and the queue of changes on their way to the server.

import { ask, count, sentence } from "./common.js";

const BATCH = 200;

const known = new Map(); // id: photo, or null if the catalogue has lost it
const queue = [];
const targets = new Map(); // id: the total turn that the photo has once the queue is through
const waiting = new Map(); // id: how many of its changes are in the queue
const problems = new Map();
let saved = 0;

// "change" whenever a photo may look different; "report" with { text, failed, busy }.
export const events = new EventTarget();
const emit = (type, detail) => events.dispatchEvent(new CustomEvent(type, { detail }));

export const get = (id) => known.get(id);
export const isBusy = (id) => waiting.has(id);
export const isSaving = () => queue.length > 0;
export const problem = (id) => problems.get(id);
export const address = (photo) => `/photos/${photo.id}/${photo.version}`;

// The total turn with which the page shows a photo: a suggestion and unsaved turns included.
export const shownTurn = (photo) => targets.get(photo.id) ?? photo.turned + photo.suggestion;

export async function load(ids, again = false) {
  const wanted = again ? ids : ids.filter((id) => !known.has(id));
  for (let start = 0; start < wanted.length; start += BATCH) {
    const batch = wanted.slice(start, start + BATCH);
    const savedBefore = saved;
    const { photos } = await ask(`/photos?ids=${batch}`);
    const found = new Map(photos.map((photo) => [photo.id, photo]));
    const isCurrent = saved === savedBefore && !isSaving();
    for (const id of batch) if (isCurrent || !known.has(id)) store(id, found.get(id));
    emit("change");
  }
}

// `lineage` lasts through this page's own changes, after which an image on screen still holds.
function store(id, photo, isOwnChange = false) {
  const old = known.get(id);
  const isKin = old && (isOwnChange || old.version === photo?.version);
  known.set(id, photo ? { ...photo, lineage: isKin ? old.lineage : photo.version } : null);
}

// Reads `ids` again, and forgets all others.
export async function refresh(ids) {
  const kept = new Set(ids);
  for (const id of known.keys()) if (!kept.has(id) && !isBusy(id)) known.delete(id);
  await load(ids, true);
}

export function stateOf(photo) {
  if (photo.absence) return ["absent", photo.absence];
  if (problem(photo.id)) return ["failed", "Not saved"];
  const turn = (degrees) => (degrees === 270 ? "↺ 90°" : `↻ ${degrees}°`);
  if (photo.doubtful) return ["doubtful", photo.suggestion ? `${turn(photo.suggestion)} suggested` : "In doubt"];
  if (photo.checked) return ["checked", photo.turned ? `✓ Turned ${turn(photo.turned)}` : "✓ Checked"];
  if (photo.turned) return ["turned", `Turned ${turn(photo.turned)}`];
  return photo.skipped ? ["skipped", "Skipped"] : ["plain", ""];
}

// What each action asks for, or null where it has nothing to do.
const CHANGES = {
  accept: (photo) => (photo.checked && !photo.doubtful ? null : { target: shownTurn(photo) }),
  decline: (photo) => (photo.doubtful ? { target: photo.turned } : null),
  left: (photo) => ({ target: shownTurn(photo) + 270 }),
  right: (photo) => ({ target: shownTurn(photo) + 90 }),
  undo: (photo) => (photo.edited || isBusy(photo.id) ? { undo: true, target: 0 } : null),
  category: (photo, category) => ({ category }),
};

export const allows = (action, photo) => !photo.absence && CHANGES[action](photo) !== null;

export async function change(ids, action, category) {
  await load(ids);
  const wasIdle = !isSaving();
  for (const photo of [...new Set(ids)].map(get).filter(Boolean)) {
    const wish = CHANGES[action](photo, category);
    if (!wish) continue;
    queue.push({ id: photo.id, ...wish });
    waiting.set(photo.id, (waiting.get(photo.id) ?? 0) + 1);
    problems.delete(photo.id);
    if ("target" in wish) targets.set(photo.id, wish.target);
  }
  emit("change");
  if (wasIdle && isSaving()) await saveAll();
}

// Drops all but the change under way.
export function stop() {
  queue.splice(1).forEach(settle);
  emit("change");
}

function settle({ id }) {
  waiting.set(id, waiting.get(id) - 1);
  if (waiting.get(id) > 0) return;
  waiting.delete(id);
  targets.delete(id);
}

async function saveAll() {
  const remarks = [];
  let done = 0;
  for (; isSaving(); done++) {
    const total = done + queue.length;
    if (total > 2) emit("report", { text: `Saving ${done + 1} of ${total}…`, busy: true });
    const photo = get(queue[0].id);
    try {
      const note = await save(photo, queue[0]);
      if (note) remarks.push(`${photo.name}: ${note}`);
    } catch (error) {
      problems.set(photo.id, sentence(error.message));
      remarks.unshift(`${photo.name} was not changed: ${error.message}`);
    }
    saved++;
    settle(queue.shift());
    emit("change");
  }
  const more = remarks.length > 1 ? ` (and ${remarks.length - 1} more)` : "";
  if (remarks.length) emit("report", { text: remarks[0] + more, failed: true });
  else emit("report", { text: done > 1 ? `Saved ${count(done, "change")}` : "" });
}

async function save(photo, { target, category, undo }) {
  const turn = target === undefined ? null : (((target - photo.turned) % 360) + 360) % 360;
  const answer = await ask(address(photo), undo ? { undo } : { turn, category });
  store(photo.id, answer.photo, true);
  return answer.note;
}

// The list of cards, with what the daemon is doing to each.

import { $, clone, count, sentence } from "./common.js";
import { isSaving } from "./photos.js";

const root = $("#shelves");
const links = new Map();

export function draw(shelves, currentId, view) {
  const wanted = shelves.map((shelf) => drawShelf(shelf, shelf.id === currentId, view));
  const isSame = wanted.length === root.children.length && wanted.every((link, at) => link === root.children[at]);
  if (!isSame) root.replaceChildren(...wanted);
}

function drawShelf(shelf, isCurrent, view) {
  if (!links.has(shelf.id)) links.set(shelf.id, clone("shelf"));
  const link = links.get(shelf.id);
  const [state, words] = stateOf(shelf, isCurrent);
  Object.assign(link, { href: `#${shelf.id}/${view}`, title: shelf.where, ariaCurrent: isCurrent });
  link.dataset.state = state;
  $("use", link).setAttribute("href", shelf.card ? "#card-icon" : "#folder-icon");
  $("b", link).textContent = shelf.name;
  $(".waiting", link).textContent = shelf.waiting ? shelf.waiting.toLocaleString() : "";
  $("small", link).textContent = words;
  Object.assign($("progress", link), { max: shelf.progress?.total || 1, value: shelf.progress?.done ?? 0 });
  return link;
}

function stateOf({ progress, present, safe, photos }, isCurrent) {
  const amount = count(photos, "photo");
  if (progress?.state === "working") {
    return ["working", `Working, ${progress.done.toLocaleString()} of ${progress.total.toLocaleString()}`];
  }
  if (isCurrent && isSaving()) return ["saving", "Saving…"];
  if (progress?.problem) return ["problem", sentence(progress.problem)];
  if (safe) return ["safe", `${amount} · safe to remove`];
  return present ? ["present", amount] : ["absent", `${amount} · not inserted`];
}

// The list of cards, with what the daemon is doing to each.

import { $, clone, count, sentence } from "./common.js";
import { isSaving } from "./photos.js";

const root = $("#collections");
const links = new Map();

export function draw(collections, currentId, view) {
  const wanted = collections.map((collection) => drawCollection(collection, collection.id === currentId, view));
  const isSame = wanted.length === root.children.length && wanted.every((link, at) => link === root.children[at]);
  if (!isSame) root.replaceChildren(...wanted);
}

function drawCollection(collection, isCurrent, view) {
  if (!links.has(collection.id)) links.set(collection.id, clone("collection"));
  const link = links.get(collection.id);
  const [state, words] = stateOf(collection, isCurrent);
  Object.assign(link, { href: `#${collection.id}/${view}`, title: collection.where, ariaCurrent: isCurrent });
  link.dataset.state = state;
  $("use", link).setAttribute("href", collection.card ? "#card-icon" : "#folder-icon");
  $("b", link).textContent = collection.name;
  $(".waiting", link).textContent = collection.waiting ? collection.waiting.toLocaleString() : "";
  $("small", link).textContent = words;
  Object.assign($("progress", link), { max: collection.progress?.total || 1, value: collection.progress?.done ?? 0 });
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

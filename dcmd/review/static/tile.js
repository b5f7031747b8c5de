// One photo in the grid, and the controls that it shares with the large view.

import { $, clone, element, sentence } from "./common.js";
import * as photos from "./photos.js";
import { Picture } from "./picture.js";

let categories = [];
let labels = new Map();

const labelOf = (name) => sentence(labels.get(name) ?? name);

export const categoryAt = (index) => categories[index];

export function setCategories(names, wording) {
  if (JSON.stringify(names) === JSON.stringify(categories)) return;
  categories = names;
  labels = new Map(Object.entries(wording));
  for (const row of document.querySelectorAll(".categories")) {
    row.replaceChildren(...names.map(categoryButton));
  }
}

function categoryButton(name, index) {
  const button = element("button", { value: name, textContent: labelOf(name) });
  button.dataset.action = "category";
  if (index < 9) button.append(element("kbd", { textContent: index + 1, ariaHidden: true }));
  return button;
}

export function showState(root, photo, mark) {
  const [state, label] = photos.stateOf(photo);
  root.dataset.state = state;
  root.ariaBusy = photos.isBusy(photo.id);
  root.classList.toggle("marked", Boolean(mark) && state !== "doubtful");
  $(".badge", root).textContent = ["plain", "checked", "turned"].includes(state) ? (mark ?? label) : label;
  for (const button of root.querySelectorAll(".tools button")) {
    button.disabled = !photos.allows(button.dataset.action, photo);
  }
  root.classList.toggle("in-doubt", photo.doubtful);
}

export class Tile {
  tried = new Set();
  #offered = null;
  #shows = null;
  isLoading = false;
  isInView = false;
  mark = undefined;

  constructor(id) {
    this.id = id;
    this.element = clone("tile");
    this.picture = new Picture($(".picture", this.element), id);
  }

  update(isSelected, hasCursor) {
    const photo = photos.get(this.id);
    const root = this.element;
    root.classList.toggle("selected", isSelected);
    root.classList.toggle("cursor", hasCursor);
    $(".tick", root).ariaPressed = isSelected;
    if (photo === null) root.hidden = true;
    if (!photo) return;
    showState(root, photo, this.mark);
    const reason = photos.problem(photo.id) ?? photo.reason;
    $(".picture", root).title = reason ? sentence(reason) : "";
    $(".picture", root).ariaLabel = `View ${photo.name}`;
    Object.assign($(".name", root), { textContent: photo.name, title: `${photo.folder}/${photo.name}` });
    this.#showCategory(photo);
    this.picture.turn(photo);
  }

  #showCategory(photo) {
    const select = $("select", this.element);
    const current = photo.category ?? "";
    if (this.#offered !== categories) {
      this.#offered = categories;
      const names = [...new Set([...categories, current])];
      select.replaceChildren(...names.map((name) => new Option(labelOf(name || "none"), name)));
    }
    if (!photos.isBusy(photo.id) && select.value !== current) select.value = current;
    select.disabled = Boolean(photo.absence);
  }

  wants(kind) {
    const photo = photos.get(this.id);
    if (!photo || this.isLoading) return false;
    if ([kind, "thumbnail"].includes(this.#shows) && !this.picture.isOutdated(photo)) return false;
    if (kind === "thumbnail" && (photo.absence || photos.isBusy(photo.id))) return false;
    return !this.tried.has(kind + photo.version + photo.absence);
  }

  async load(kind) {
    const photo = photos.get(this.id);
    this.tried.add(kind + photo.version + photo.absence);
    this.isLoading = true;
    if (await this.picture.load(kind)) this.#shows = kind;
    this.isLoading = false;
  }
}

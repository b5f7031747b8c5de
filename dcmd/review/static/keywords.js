// A photo's keywords, and the buttons that set its category.

import { change } from "./changes.js";
import { $, element, onAction, sentence } from "./common.js";
import * as dialogs from "./dialogs.js";
import * as photos from "./photos.js";

const menu = $("#menu");
let categories = []; // [name, label]
let menuId = null;

export const categoryForKey = (key) => (/^[1-9]$/.test(key) ? categories[key - 1]?.[0] : undefined);

export function setCategories(list) {
  if (JSON.stringify(list) === JSON.stringify(categories)) return;
  categories = list;
  for (const row of document.querySelectorAll(".categories")) row.replaceChildren(...list.map(categoryButton));
}

function categoryButton([name, label], index) {
  const button = element("button", { value: name, textContent: sentence(label) });
  button.dataset.action = "category";
  if (index < 9) button.append(element("kbd", { textContent: index + 1, ariaHidden: true }));
  return button;
}

const labelOf = (name) => new Map(categories).get(name) ?? name;

// Whether its category is in the file, or is the person's own choice.
const isCertain = ({ chosen, keywords, category }) =>
  chosen || keywords.some((word) => word.toLowerCase() === labelOf(category)?.toLowerCase());

// What is in the file comes first, and then dcmd's guesses.
export function showKeywords(list, photo) {
  const isChoice = (word) => photo.chosen && word === labelOf(photo.category);
  const entries = [
    ...photo.keywords.map((word) => [word, "written", "In the file"]),
    ...photo.unwritten.map((word) =>
      isChoice(word) ? [`(${word})`, "guess", "Your choice, not in the file"] : [`${word}?`, "guess", "A guess, not in the file"],
    ),
  ];
  if (!entries.length) entries.push(["No keyword", "none", ""]);
  if (list.dataset.shown === JSON.stringify(entries)) return;
  list.dataset.shown = JSON.stringify(entries);
  list.replaceChildren(...entries.map(([textContent, className, title]) => element("span", { textContent, className, title })));
}

export function showCategory(root, photo) {
  for (const button of root.querySelectorAll(".categories button")) {
    const isIts = button.value === photo.category;
    button.ariaPressed = isIts && isCertain(photo);
    button.classList.toggle("guess", isIts && !isCertain(photo));
    button.disabled = Boolean(photo.trouble);
  }
}

export function openMenu(id) {
  const photo = photos.get(id);
  menuId = id;
  $("h2", menu).textContent = photo.name;
  showKeywords($(".keywords", menu), photo);
  showCategory(menu, photo);
  dialogs.open(menu);
}

function choose(category) {
  change([menuId], "category", category);
  dialogs.close(menu);
}

onAction(menu, { category: (button) => choose(button.value) });
menu.addEventListener("keydown", (event) => {
  if (!menu.open) return; // A button keeps the focus for a moment after it closes.
  event.stopPropagation();
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const buttons = [...menu.querySelectorAll(".categories button")];
  if (step) buttons.at((buttons.indexOf(event.target) + step) % buttons.length).focus();
  else if (categoryForKey(event.key) && !event.ctrlKey && !event.altKey && !event.metaKey) choose(categoryForKey(event.key));
});
// The keys go back to the grid, and not to the button that opened the menu.
menu.addEventListener("close", () => document.activeElement.blur());

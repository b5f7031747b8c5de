// The address names a collection, a view and, in some views, a group or a search: #all/search/dog.

import { $ } from "./common.js";

const VIEWS = ["search", ...[...$("#views").children].map((link) => link.dataset.view)];

export const linkTo = (collection, view, part) => `#${collection?.id ?? ""}/${view}${part ? `/${encodeURIComponent(part)}` : ""}`;

// Without a choice: the one to keep, or the newest card, or else everything.
export function readPlace(collections, keptId) {
  const [id, view, part = ""] = location.hash.slice(1).split("/");
  const named = (wanted) => collections.find((collection) => collection.id === wanted);
  const newest = collections[0];
  return {
    collection: named(id || keptId) ?? (newest?.kind === "card" ? newest : (named("all") ?? newest)),
    view: VIEWS.includes(view) ? view : "review",
    part: new URLSearchParams(`part=${part}`).get("part"), // Unlike decodeURIComponent, it never throws.
  };
}

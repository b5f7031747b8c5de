// Has the server measure sharpness, photo by photo, while a view that needs it is open.

import { ask, count, sleep } from "./common.js";

const WAIT_MS = 1500;
const RELIST_EVERY = 200;

export class Measuring {
  skipped = []; // Only a listing made after a try shows that the try failed.
  #tried = new Set(); // A file that cannot be read stays unmeasured.
  #progress = "";
  #sharpness = null;

  // `view` gives `isOpen`, `relist` and `redraw`.
  constructor(view) {
    this.view = view;
  }

  get isUnderWay() {
    return this.#progress !== "";
  }

  get report() {
    if (this.isUnderWay || !this.#sharpness) return this.#progress;
    const { measured, unmeasured, away } = this.#sharpness;
    const left = [
      unmeasured.length && `${count(unmeasured.length, "photo")} that cannot be read, listed last`,
      away && `${count(away, "photo")} away`,
    ].filter(Boolean);
    if (!measured && !left.length) return "";
    return `Measuring has finished: ${count(measured, "photo")} measured, ${left.length ? `skipped ${left.join(" and ")}` : "none skipped"}.`;
  }

  // Call it with each new listing's `sharpness`.
  update(sharpness) {
    this.#sharpness = sharpness;
    this.skipped = sharpness?.unmeasured.filter((id) => this.#tried.has(id)) ?? [];
    if (!this.isUnderWay) this.#measure();
  }

  // Files have come or gone, so those that failed may be readable now.
  retry() {
    this.#tried.clear();
  }

  async #measure() {
    const ids = this.#sharpness?.unmeasured.filter((id) => !this.#tried.has(id)) ?? [];
    if (!ids.length) return;
    let isPostponed = false;
    for (let done = 0; done < ids.length; ) {
      const progress = `Measuring sharpness: ${done.toLocaleString()} of ${count(ids.length, "photo")}…`;
      this.#progress = isPostponed ? "Sharpness is measured once the daemon has finished." : progress;
      this.view.redraw();
      const answer = await ask("/blur", { id: ids[done] }).catch(() => null);
      isPostponed = answer?.postponed;
      if (!answer || isPostponed) await sleep(WAIT_MS);
      else this.#tried.add(ids[done++]);
      if (!this.view.isOpen()) return;
      if (answer && !isPostponed && (done % RELIST_EVERY === 0 || done === ids.length)) await this.view.relist();
    }
    this.#progress = "";
    this.#measure();
    this.view.redraw();
  }
}

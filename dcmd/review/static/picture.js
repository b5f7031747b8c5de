// A photo on screen. A turn spins the image that is already there, so it needs no new one.

import { element } from "./common.js";
import { address, get, shownTurn } from "./photos.js";

export class Picture {
  #image = null;
  #loading = null;
  #turnedAtLoad = 0;
  #lineage = null;
  #angle = 0;

  constructor(frame, id) {
    this.frame = frame;
    this.id = id;
  }

  // `kind` is preview, thumbnail or original. Resolves to whether the image is now shown.
  async load(kind) {
    const photo = get(this.id);
    if (!photo) return false;
    const image = element("img", { alt: "", draggable: false, src: `${address(photo)}/${kind}` });
    this.#loading = image;
    const isLoaded = await new Promise((resolve) => {
      image.onload = () => image.decode().then(() => resolve(true), () => resolve(true));
      image.onerror = () => resolve(false);
    });
    if (!isLoaded || this.#loading !== image) return false;
    this.#loading = null;
    this.#image = image;
    this.#turnedAtLoad = photo.turned;
    this.#lineage = photo.lineage;
    this.turn(get(this.id) ?? photo);
    image.dataset.kind = kind;
    this.frame.replaceChildren(image);
    return true;
  }

  // Whether someone else has changed the file since the image was loaded.
  isOutdated(photo) {
    return this.#image !== null && this.#lineage !== photo.lineage;
  }

  cancel() {
    if (this.#loading) this.#loading.src = ""; // Ends the download, and fires "error".
    this.#loading = null;
  }

  turn(photo) {
    if (!this.#image) return;
    const change = shownTurn(photo) - this.#turnedAtLoad - this.#angle;
    this.#angle += ((((change + 180) % 360) + 360) % 360) - 180; // The shorter way round.
    this.#image.style.rotate = `${this.#angle}deg`;
    this.#image.classList.toggle("sideways", this.#angle % 180 !== 0);
  }
}

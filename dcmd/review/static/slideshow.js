// A section's photos, full screen, with the music that suits their colours.

import { $, ask, element, onSwipe, sentence } from "./common.js";
import * as photos from "./photos.js";

const MOST_FOR_MUSIC = 5000;
const IDLE_MS = 2500;
const AHEAD = 100;

const root = $("#slideshow");
const slides = $(".slides", root);
const audio = $("audio", root);
let show = null;
let timer = 0;
let idleTimer = 0;

export const isOpen = () => root.open;
const isPaused = () => root.classList.contains("paused");

export async function play({ title, ids }, from) {
  const mine = (show = { ids, at: from, track: 0, seconds: 5, tracks: [] });
  $("h2", root).textContent = title;
  root.classList.remove("paused");
  root.showModal();
  root.firstElementChild.requestFullscreen?.().catch(() => {}); // An iPhone has no full screen.
  mine.wakeLock = navigator.wakeLock?.request().catch(() => {});
  wake();
  const music = await ask("/slideshow", { ids: ids.slice(0, MOST_FOR_MUSIC) }).catch(() => ({}));
  if (mine !== show) return;
  Object.assign(show, music);
  $('[data-action="mute"]', root).hidden = !show.tracks.length;
  playTrack(0);
  advance(0);
}

async function imageOf(ids, at) {
  if (photos.get(ids[at]) === undefined) await photos.load(ids.slice(at, at + AHEAD)).catch(() => {});
  const photo = photos.get(ids[at]);
  if (!photo || photo.absence) return null;
  const image = element("img", { alt: photo.name, src: `${photos.address(photo)}/original` });
  return new Promise((resolve) => {
    image.onload = () => image.decode().then(() => resolve(image), () => resolve(image));
    image.onerror = () => resolve(null);
  });
}

// Passes over photos that cannot be shown.
async function advance(step) {
  clearTimeout(timer);
  const mine = show;
  const { ids } = mine;
  const turn = (mine.turn = Symbol());
  for (let tried = 0; tried < ids.length; tried++) {
    const at = (mine.at = (mine.at + step + ids.length) % ids.length);
    const image = await (mine.next?.at === at ? mine.next.image : imageOf(ids, at));
    if (mine !== show || turn !== mine.turn) return;
    step ||= 1;
    if (!image) continue;
    slides.append(image);
    if (slides.children.length > 2) slides.firstElementChild.remove();
    const following = (at + 1) % ids.length;
    mine.next = { at: following, image: imageOf(ids, following) };
    describe();
    return schedule();
  }
  $(".facts", root).textContent = "None of these photos can be read. Is their card inserted?";
  pause(true);
}

function schedule() {
  clearTimeout(timer);
  if (!isPaused()) timer = setTimeout(advance, 1000 * show.seconds, 1);
}

function playTrack(number) {
  if (!show?.tracks.length) return;
  show.track = number % show.tracks.length;
  audio.src = show.tracks[show.track].url;
  if (!isPaused()) resumeMusic();
  describe();
}

// Where a browser holds sound back until it is asked, the mute button asks.
function resumeMusic() {
  audio.play().catch(({ name }) => name === "NotAllowedError" && mute(true));
}

function describe() {
  const { at, ids, mood, tracks, track, silence } = show;
  const facts = [`${at + 1} / ${ids.length}`, mood && sentence(mood), tracks.length ? `♪ ${tracks[track].name}` : silence];
  $(".facts", root).textContent = facts.filter(Boolean).join(" · ");
}

function pause(wanted) {
  root.classList.toggle("paused", wanted);
  if (wanted) audio.pause();
  else if (show.tracks.length) resumeMusic();
  schedule();
}

function mute(wanted) {
  audio.muted = wanted;
  $('[data-action="mute"]', root).ariaPressed = wanted;
  if (!wanted && !isPaused()) resumeMusic();
}

function wake() {
  root.classList.remove("idle");
  clearTimeout(idleTimer);
  idleTimer = setTimeout(() => root.classList.add("idle"), IDLE_MS);
}

const ACTIONS = {
  previous: () => advance(-1),
  next: () => advance(1),
  pause: () => pause(!isPaused()),
  play: () => pause(false),
  mute: () => mute(!audio.muted),
  close: () => root.close(),
};
const KEYS = { ArrowLeft: "previous", ArrowRight: "next", " ": "pause", m: "mute", M: "mute" };

root.addEventListener("click", (event) => {
  event.stopPropagation();
  wake();
  ACTIONS[event.target.closest("[data-action]")?.dataset.action]?.();
});
root.addEventListener("keydown", (event) => {
  wake();
  if (!(event.key in KEYS)) return;
  event.preventDefault();
  ACTIONS[KEYS[event.key]]();
});
root.addEventListener("mousemove", wake);
root.addEventListener("close", () => {
  show.wakeLock?.then((lock) => lock?.release());
  show = null;
  clearTimeout(timer);
  audio.removeAttribute("src");
  audio.load();
  slides.replaceChildren();
  if (document.fullscreenElement) document.exitFullscreen();
});
document.addEventListener("fullscreenchange", () => document.fullscreenElement || root.close());
audio.addEventListener("ended", () => playTrack(show.track + 1));
audio.addEventListener("error", () => {
  if (!show) return;
  const [{ name }] = show.tracks.splice(show.track, 1);
  show.silence = `cannot play ${name}`;
  describe();
  playTrack(show.track);
});
onSwipe(slides, advance);

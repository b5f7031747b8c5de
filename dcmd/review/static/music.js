// The slideshow's music: track after track, passing over any that the browser cannot play.

import { $, around, ask, sentence } from "./common.js";

const MOST_FOR_MOOD = 5000;

const audio = $("audio");
const muteButton = $('[data-action="mute"]');
let playlist = null; // { tracks, at, silence }
let isPaused = false;

// "change" whenever `describe` may say something else.
export const events = new EventTarget();

export const describe = () => (track() ? `♪ ${track().name}` : sentence(playlist?.silence ?? ""));

const track = () => playlist?.tracks[playlist.at];

export async function start(ids) {
  const mine = (playlist = { tracks: [], at: 0, silence: "" });
  muteButton.hidden = true;
  Object.assign(mine, await ask("/music", { ids: ids.slice(0, MOST_FOR_MOOD) }).catch(() => ({})));
  if (mine !== playlist) return;
  muteButton.hidden = !track();
  play(0);
}

export function stop() {
  playlist = null;
  audio.removeAttribute("src");
  audio.load();
}

export function pause(wanted) {
  isPaused = wanted;
  if (isPaused) audio.pause();
  // Where a browser holds sound back until it is asked, the mute button asks.
  else if (track()) audio.play().catch(({ name }) => name === "NotAllowedError" && mute(true));
}

export function mute(wanted = !audio.muted) {
  muteButton.ariaPressed = audio.muted = wanted;
  if (!wanted) pause(isPaused);
}

function play(number) {
  playlist.at = around(number, playlist.tracks.length || 1);
  if (track()) audio.src = track().url;
  pause(isPaused);
  events.dispatchEvent(new Event("change"));
}

audio.addEventListener("ended", () => playlist && play(playlist.at + 1));
audio.addEventListener("error", () => {
  if (!track()) return;
  playlist.tracks.splice(playlist.at, 1);
  playlist.silence = "this browser can play none of the music";
  play(playlist.at);
});

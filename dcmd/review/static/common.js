// Small things that every part of the page uses. Text always goes in as text, never as markup.

export const $ = (selector, within = document) => within.querySelector(selector);

export const clone = (id) => $(`template#${id}`).content.firstElementChild.cloneNode(true);

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Gets JSON, or posts `body`. An error's message is fit to show.
export async function ask(url, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  const response = await fetch(url, options).catch(() => {
    throw new Error("dcmd review does not answer");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function onSwipe(target, move) {
  let start = null;
  const began = ({ touches }) => (start = touches.length === 1 ? touches[0].clientX : null);
  target.addEventListener("touchstart", began, { passive: true });
  target.addEventListener("touchend", ({ changedTouches: [touch] }) => {
    const isZoomed = visualViewport.scale > 1;
    if (start === null || isZoomed || Math.abs(touch.clientX - start) < 60) return;
    move(touch.clientX < start ? 1 : -1);
  });
}

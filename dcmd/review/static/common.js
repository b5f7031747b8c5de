// Small things that every part of the page uses. Text always goes in as text, never as markup.

export const $ = (selector, within = document) => within.querySelector(selector);

export const clone = (id) => $(`template#${id}`).content.firstElementChild.cloneNode(true);

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const around = (number, period) => ((number % period) + period) % period;

// The server may or may not have acted on the request.
export class NoAnswer extends Error {
  message = "dcmd review does not answer";
}

// Gets JSON, or posts `body`. An error's message is fit to show.
export async function ask(url, body, timeoutMs) {
  const headers = { "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  let response, text;
  try {
    response = await fetch(url, { ...options, signal: timeoutMs && AbortSignal.timeout(timeoutMs) });
    text = await response.text();
  } catch {
    throw new NoAnswer();
  }
  if (response.ok) return JSON.parse(text);
  throw [502, 504].includes(response.status) ? new NoAnswer() : new Error(text); // From a proxy.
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

// Handles the presses of the buttons in `root`, by their data-action.
export function onAction(root, actions) {
  root.addEventListener("click", (event) => {
    const button = event.target.closest("[data-action]");
    actions[button?.dataset.action]?.(button, event);
  });
}

// The second half of a double click must not press whatever the first half put in its place.

const ECHO_MS = 350;
const ECHO_PIXELS = 24;
const REPEATABLE = ["left", "right", "previous", "next", "cycle"];

let last = null;

function isEcho(event, button) {
  if (!last || Math.hypot(event.clientX - last.x, event.clientY - last.y) > ECHO_PIXELS) return false;
  if (button === last.button && REPEATABLE.includes(button.dataset.action)) return false;
  return event.detail > 1 || event.timeStamp - last.time < ECHO_MS; // An iPhone counts no taps.
}

addEventListener(
  "click",
  (event) => {
    const button = event.target.closest("button, a");
    if (!button || !event.detail) return; // Without a count, it came from a key.
    button.blur(); // Or Space would press it again.
    if (isEcho(event, button)) {
      event.preventDefault();
      event.stopPropagation();
    } else {
      last = { button, x: event.clientX, y: event.clientY, time: event.timeStamp };
    }
  },
  { capture: true },
);

// Changes on their way to the server, which saves them whether the page stays open or not.

import { $, NoAnswer, around, ask, count, onAction, sentence, sleep } from "./common.js";
import { toast } from "./messages.js";
import * as photos from "./photos.js";

const RETRY_MS = 1500;
const TIMEOUT_MS = 15000;
const LEAST_FOR_PROGRESS = 5;

const outbox = []; // what the server has yet to acknowledge, in order
const unsent = new Map(); // id: its changes in the outbox
let sending = 0; // so many at the front of the outbox are in the request under way
let handedOver = 0;
let isFollowing = false;

export const isBusy = (photo) => photo.pending || unsent.has(photo.id);
export const isSaving = () => outbox.length > 0 || isFollowing;

// The total turn with which the page shows a photo: a suggestion and unsaved turns included.
export function shownTurn(photo) {
  const wish = unsent.get(photo.id)?.findLast((change) => !change.category);
  return wish ? (wish.turned ?? 0) : photo.shown;
}

// Without dcmd's suggestion or, if there is none, without its turn.
export const declinedTurn = (photo) => (photo.doubtful ? photo.turned : 0);

export const degrees = (turn) => (turn === 270 ? "↺ 90°" : `↻ ${turn}°`);

export function stateOf(photo) {
  if (photo.trouble) return ["absent", photo.trouble.label];
  if (isBusy(photo)) return ["saving", "Saving…"];
  if (photo.failure) return ["failed", "Not saved"];
  if (photo.doubtful) return ["doubtful", photo.suggestion ? `${degrees(photo.suggestion)} suggested` : "Which way is up?"];
  if (photo.checked) return ["checked", photo.turned ? `✓ Turned ${degrees(photo.turned)}` : "✓ Not turned"];
  if (photo.turned) return ["turned", `Turned ${degrees(photo.turned)}`];
  return photo.skipped ? ["skipped", "Skipped"] : ["plain", ""];
}

// dcmd's reasons count clockwise, and the page says left or right.
const withArrows = (reason) => reason?.replace(/\b(90|180|270)°/g, (_, turn) => degrees(Number(turn)));

export const reasonOf = (photo) => sentence(photo.trouble?.advice ?? photo.failure ?? withArrows(photo.reason) ?? "");

const isSettled = (photo, turned) => photo.checked && !isBusy(photo) && photo.turned === turned;
const settle = (photo, turned) => (isSettled(photo, turned) ? null : { turned });

// What each action asks for, or null where it has nothing to do.
const WISHES = {
  accept: (photo) => settle(photo, shownTurn(photo)),
  decline: (photo) => settle(photo, declinedTurn(photo)),
  left: (photo) => ({ turned: around(shownTurn(photo) - 90, 360) }),
  right: (photo) => ({ turned: around(shownTurn(photo) + 90, 360) }),
  undo: (photo) => (photo.edited || isBusy(photo) ? { undo: true } : null),
  category: (photo, category) => ({ category }),
};

export const allows = (action, photo) => !photo.trouble && WISHES[action](photo) !== null;

export async function change(ids, action, category) {
  const isMany = ids.length > 1;
  if (isMany && !(await photos.load(ids))) return toast("Nothing was changed: dcmd review does not answer", "failed");
  const chosen = [...new Set(ids)].map(photos.get).filter(Boolean);
  const wishes = chosen
    .filter((photo) => !(isMany && action === "decline" && photo.checked)) // Those turns are the person's own.
    .map((photo) => [photo, WISHES[action](photo, category)])
    .filter(([, wish]) => wish);
  if (action === "undo" && !wishes.length) toast("There is nothing to undo");
  send(wishes.map(([{ id, origin }, wish]) => ({ id, origin, ...wish })));
}

export function send(changes) {
  for (const change of changes) {
    outbox.push(change);
    unsent.set(change.id, [...(unsent.get(change.id) ?? []), change]);
  }
  photos.announce();
  if (!sending) handOver();
}

// A change names the state that is wanted, so one whose answer was lost is simply sent again.
async function handOver() {
  while (outbox.length) {
    const changes = outbox.slice(0, photos.BATCH);
    sending = changes.length;
    if (outbox.length > sending) toast(`Keep this page open: sending ${count(outbox.length, "change")}…`, "busy");
    try {
      await photos.askAbout(changes.map(({ id }) => id), "/changes", { changes });
      handedOver++;
      follow();
    } catch (error) {
      if (error instanceof NoAnswer) {
        toast("No answer yet. Trying again…", "busy");
        await sleep(RETRY_MS);
        continue;
      }
      toast(sentence(error.message), "failed");
    }
    forget(outbox.splice(0, sending));
  }
  sending = 0;
}

function forget(changes) {
  for (const change of changes) {
    const others = unsent.get(change.id).filter((other) => other !== change);
    if (others.length) unsent.set(change.id, others);
    else unsent.delete(change.id);
  }
  photos.announce();
}

// Reports on the server's queue until it is empty.
export async function follow() {
  if (isFollowing) return;
  isFollowing = true;
  for (let isOver = false; !isOver; ) {
    const before = handedOver;
    const { tally } = await ask("/changes", null, TIMEOUT_MS).catch(() => sleep(RETRY_MS).then(() => ({})));
    isOver = tally?.left === 0 && before === handedOver;
    if (tally && outbox.length <= photos.BATCH) report(tally);
    if (isOver) isFollowing = false;
    photos.invalidate();
  }
}

function report({ done, left, remarks, remark }) {
  if (left) toast(done + left < LEAST_FOR_PROGRESS ? "" : `Saving ${done + 1} of ${done + left}. You may close this page`, "busy");
  else if (remarks) toast(remark + (remarks > 1 ? ` (and ${remarks - 1} more)` : ""), "failed");
  else toast(done > 1 ? `Saved ${count(done, "change")}` : "");
}

onAction($("#toast"), {
  async stop() {
    forget(outbox.splice(sending));
    await photos.askAbout([], "/changes/stop", {}).catch(({ message }) => toast(sentence(message), "failed"));
  },
});
addEventListener("beforeunload", (event) => outbox.length && event.preventDefault());

// The daemon renders each page. They are fetched from here because only a script can send the token.

import { Locked, request } from "./daemon.js";
import { keepDrafts, restoreDrafts } from "./drafts.js";
import { morph } from "./morph.js";
import { focusFirstOf, focusLine, rememberPlace, returnToPlace } from "./places.js";
import { steadily } from "./steadiness.js";
import { toast } from "./toasts.js";

const page = document.getElementById("page");
const offline = document.getElementById("offline");
const SHORTEST_PAUSE_MS = 300;
const MOST_KEPT = 40;

let shown = null; // the history's entry and the path of what is on the screen
let latest = 0;
let holds = 0;
let isStale = false;
let isRefreshing = false;

export const isOffline = () => !offline.hidden;

/** Go to a page. The address changes only once the page has come. Within one page, the reader keeps their place. */
export async function visit(url, { replace = false } = {}) {
  const goal = new URL(url, location.href);
  const isSamePage = goal.pathname === shown?.path && !goal.searchParams.has("cursor");
  const fetched = await holding(() => fetchPage(url));
  if (fetched === null) toast({ tone: "refusal", message: "That page cannot be opened without the daemon." });
  if (!fetched) return;
  const isInPlace = isSamePage && (replace || !location.search.includes("cursor="));
  leave({ withDrafts: !isInPlace });
  history[replace ? "replaceState" : "pushState"]({ entry: crypto.randomUUID() }, "", url);
  if (isInPlace) redraw(fetched, { isLive: false });
  else draw(fetched);
}

/** Show the page that the address bar names, where the reader left it. */
export async function open() {
  leave({ withDrafts: true });
  shown = null;
  if (!history.state?.entry) history.replaceState({ entry: crypto.randomUUID() }, "");
  await load({ isLive: false });
}

/** Bring the page up to date in place, as soon as that disturbs nobody. */
export function refresh() {
  isStale = true;
  catchUp();
}

/** No live change is drawn until the work is done: it would end a drag, or pass for another's doing. */
export async function holding(work) {
  holds++;
  try {
    return await work();
  } finally {
    holds--;
    setTimeout(catchUp);
  }
}

/** Until a page comes again: a daemon that only keeps its connection open is not working. */
export function showOffline() {
  offline.hidden = false;
}

export async function load({ isLive }) {
  const fetched = await fetchPage(location.pathname + location.search);
  if (fetched === null && !shown) page.replaceChildren(document.getElementById("unreachable").content.cloneNode(true));
  if (!fetched) return;
  if (isLive && holds) isStale = true;
  else if (shown) redraw(fetched, { isLive });
  else draw(fetched);
}

async function catchUp() {
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale && !holds && !document.hidden) {
    isStale = false;
    const began = performance.now();
    await load({ isLive: true });
    // However busy the project, its page takes at most a fifth of the daemon's time.
    const pause = Math.max(SHORTEST_PAUSE_MS, 4 * (performance.now() - began));
    await new Promise((resume) => setTimeout(resume, pause));
  }
  isRefreshing = false;
}

/** Null if the daemon does not answer, and undefined if a later request has taken this one's place. */
async function fetchPage(url) {
  const mine = ++latest;
  try {
    const html = await (await request(withCardsInUse(url))).text();
    offline.hidden = true;
    return mine === latest ? new DOMParser().parseFromString(html, "text/html") : undefined;
  } catch (error) {
    document.body.dataset.trouble = error instanceof Locked ? "locked" : "offline";
    showOffline();
    return mine === latest ? null : undefined;
  }
}

function withCardsInUse(url) {
  const asked = new URL(url, location.href);
  const cards = [document.activeElement.closest(".card[data-seen]"), ...page.querySelectorAll(".card[data-is-selected]")];
  const ids = cards.filter((card) => card?.dataset.seen).map((card) => JSON.parse(card.dataset.seen).id);
  if (ids.length && asked.pathname === "/") asked.searchParams.set("keep", ids.slice(0, MOST_KEPT));
  return asked;
}

function leave({ withDrafts }) {
  if (shown) rememberPlace(shown.entry);
  if (shown && withDrafts) keepDrafts(page, shown.path);
}

function draw(fetched) {
  const isFirst = !page.querySelector("main");
  page.replaceChildren(...fetched.getElementById("page").childNodes);
  noteShown(fetched, { isNew: true });
  restoreDrafts(page, shown.path);
  if (returnToPlace(shown.entry)) return;
  scrollTo(0, 0);
  const start = page.querySelector("[data-focus]") ?? (isFirst ? null : page.querySelector("main"));
  start?.focus({ preventScroll: true });
  start?.setSelectionRange?.(start.value.length, start.value.length);
}

function redraw(fetched, { isLive }) {
  const focused = document.activeElement;
  const line = focusLine({ withNeighbours: !isLive });
  const change = (pinned) => morph(page, fetched.getElementById("page"), pinned);
  if (isLive) steadily(change);
  else change();
  const hasLostFocus = document.activeElement !== focused || focused.closest("[data-is-gone]");
  if (hasLostFocus) focusFirstOf(line, { preventScroll: isLive });
  noteShown(fetched, { isNew: false });
}

function noteShown(fetched, detail) {
  document.title = fetched.title;
  shown = { entry: history.state.entry, path: location.pathname };
  document.dispatchEvent(new CustomEvent("shown", { detail }));
}

history.scrollRestoration = "manual";
addEventListener("pagehide", () => leave({ withDrafts: false }));
document.addEventListener("visibilitychange", catchUp);
document.addEventListener("unpinned", refresh);
document.addEventListener("moving", () => leave({ withDrafts: true }));

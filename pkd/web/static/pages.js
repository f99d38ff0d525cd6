// The daemon renders each page. They are fetched from here because only a script can send the token.

import { request, takeTokenFromLink } from "./daemon.js";
import { morph } from "./morph.js";

const page = document.getElementById("page");
const SHORTEST_PAUSE_MS = 300;

let latest = 0;
let needsNewPage = true;
let isStale = false;
let isRefreshing = false;
let isHeld = false;

export function visit(url) {
  history.pushState(null, "", url);
  return open();
}

/** Show the page that the address bar names, from its top. */
export function open() {
  takeTokenFromLink();
  needsNewPage = true;
  return load();
}

/** Bring the page up to date in place, as soon as that disturbs nobody. */
export function refresh() {
  isStale = true;
  catchUp();
}

/** A drag ends if its card is redrawn. */
export function hold(held) {
  isHeld = held;
  catchUp();
}

export function showOffline(isOffline) {
  document.getElementById("offline").hidden = !isOffline;
}

async function catchUp() {
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale && !isHeld && !document.hidden) {
    isStale = false;
    const began = performance.now();
    await load();
    // However busy the project, its page takes at most a fifth of the daemon's time.
    const pause = Math.max(SHORTEST_PAUSE_MS, 4 * (performance.now() - began));
    await new Promise((resume) => setTimeout(resume, pause));
  }
  isRefreshing = false;
}

export async function load() {
  const mine = ++latest;
  try {
    const html = await (await request(location.pathname + location.search)).text();
    if (mine !== latest) return;
    if (isHeld) isStale = true;
    else show(new DOMParser().parseFromString(html, "text/html"));
  } catch {
    showOffline(true);
  }
}

function show(fetched) {
  const focused = document.activeElement;
  const focusedId = focused.getAttribute("id");
  const isFirst = !document.body.classList.contains("ready");
  document.title = fetched.title;
  document.body.classList.add("ready");
  if (needsNewPage) {
    needsNewPage = false;
    page.replaceChildren(...fetched.getElementById("page").childNodes);
    scrollTo(0, 0);
    const start = page.querySelector("[data-focus]") ?? (isFirst ? null : page.querySelector("main"));
    start?.focus({ preventScroll: true });
    start?.setSelectionRange?.(start.value.length, start.value.length);
  } else {
    morph(page, fetched.getElementById("page"));
    if (document.activeElement !== focused) {
      (document.getElementById(focusedId) ?? page.querySelector("main")).focus({ preventScroll: !focusedId });
    }
  }
}

document.addEventListener("visibilitychange", catchUp);

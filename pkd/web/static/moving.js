// Each run of the daemon serves the page under a new host name, to which a tab takes its theme and its unsent text.

import { areDraftsKept, packDrafts, unpackDrafts } from "./drafts.js";
import { toast } from "./toasts.js";

const PAGE_HOST = /^pkd-[0-9a-f]{16}\.localhost:\d+$/;

export const isOfARun = (host) => PAGE_HOST.test(host);

export function moveTo(host) {
  document.dispatchEvent(new Event("moving"));
  const luggage = new URLSearchParams({ theme: localStorage.theme ?? "", drafts: JSON.stringify(packDrafts()) });
  location.replace(`http://${host}${location.pathname}${location.search}#moved&${luggage}`);
}

export function settleIn() {
  const luggage = location.hash.match(/^#moved&(.+)$/)?.[1];
  if (!luggage) return;
  history.replaceState(history.state, "", location.pathname + location.search);
  const given = new URLSearchParams(luggage);
  if (given.get("theme")) document.documentElement.dataset.theme = localStorage.theme ??= given.get("theme");
  unpackDrafts(JSON.parse(given.get("drafts")));
  document.addEventListener("shown", () => setTimeout(mentionDrafts), { once: true });
}

function mentionDrafts() {
  if (!areDraftsKept()) return;
  toast({ tone: "alert", message: "pkd has restarted.", details: ["Your unsent text is back when you open its form or page again."] });
}

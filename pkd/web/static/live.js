// Following the daemon's notices. A browser allows six connections to a server, so one tab listens for all.

import { forgetToken, notices } from "./daemon.js";
import { isOffline, refresh, showOffline } from "./pages.js";
import { toast, withdraw } from "./toasts.js";

const RETRY_MS = 1000;
const LONGEST_SILENCE_MS = 5000; // the daemon speaks every two seconds
const LONG_ID = /[A-Z]+-\d{8}_\d{4}-(\w+)[\w-]*(?![\w-]|\.\w)/g; // but not a file's name
const otherTabs = new BroadcastChannel("notices");

export function follow() {
  otherTabs.onmessage = (event) => heed(event.data);
  navigator.locks.request("notices", async () => {
    for (;;) {
      await listen().catch(() => {}); // the daemon has gone or hangs, perhaps only for now
      share({ type: "disconnected" });
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  });
}

async function listen() {
  const silence = new AbortController();
  const watch = () => setTimeout(() => silence.abort(), LONGEST_SILENCE_MS);
  let watching = watch();
  for await (const notice of notices(silence.signal)) {
    clearTimeout(watching);
    watching = watch();
    share(notice);
  }
}

function share(notice) {
  otherTabs.postMessage(notice);
  heed(notice);
}

function heed(notice) {
  if (notice.type === "disconnected") {
    forgetToken();
    return showOffline();
  }
  if (notice.type === "drift" && location.pathname !== "/drift") {
    const message = notice.title ? `“${notice.title}” was changed outside the tools.` : notice.message;
    toast({ tone: "alert", topic: "of-drift", message, links: [{ text: "Review it in the drift inbox", href: "/drift" }] });
  } else if (notice.type !== "drift" && notice.message) {
    toast({ tone: "alert", message: notice.message.replace(LONG_ID, "$1") });
  }
  if (notice.type !== "alive" || isOffline()) refresh();
}

document.addEventListener("shown", () => location.pathname === "/drift" && withdraw("of-drift"));

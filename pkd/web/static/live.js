// Following the daemon's notices. A browser allows six connections to a server, so one tab listens for all.

import { toast } from "./actions.js";
import { notices } from "./daemon.js";
import { refresh, showOffline } from "./pages.js";

const RETRY_MS = 2000;
const otherTabs = new BroadcastChannel("notices");

export function follow() {
  otherTabs.onmessage = (event) => heed(event.data);
  navigator.locks.request("notices", async () => {
    for (;;) {
      try {
        for await (const notice of notices()) share(notice);
      } catch {
        // The daemon has gone, perhaps only to restart.
      }
      share({ type: "disconnected" });
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  });
}

function share(notice) {
  otherTabs.postMessage(notice);
  heed(notice);
}

function heed(notice) {
  showOffline(notice.type === "disconnected");
  if (notice.type === "disconnected") return;
  if (notice.type === "drift") {
    const headline = notice.title ? `“${notice.title}” was changed outside the tools.` : notice.message;
    toast("alert", headline, "Review it in the drift inbox", "/drift");
  } else if (notice.message) {
    toast("alert", notice.message);
  }
  refresh();
}

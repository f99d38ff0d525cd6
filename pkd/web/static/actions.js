// The one way in which anything is changed. A form or button names its `data-action`; the daemon gets its fields,
// and what the person saw of the entities that it applies to; and the outcome is shown with the page as it then is.

import { post } from "./daemon.js";
import { closeDialog, dialog } from "./dialogs.js";
import { showTab, stopEditing } from "./editors.js";
import { seeSelectionAgain } from "./items.js";
import { holding, load, visit } from "./pages.js";
import { toast } from "./toasts.js";

const NO_ANSWER = { message: "The daemon did not answer.", details: ["Look whether the change was made."] };

const underWay = new Set();

/** `form` is given where it holds typed text, which a refusal must not lose. */
export async function act(action, fields, seen, form) {
  const subject = seen[0]?.id ?? action;
  if (underWay.has(subject)) return; // a double click, or one on a page that does not show the last outcome yet
  underWay.add(subject);
  const asking = dialog.firstChild;
  document.body.ariaBusy = "true";
  await holding(async () => {
    const [isDone, reply] = await answer(action, fields, seen);
    const staysInDialog = !isDone && dialog.contains(form) && reply.code !== "revision_conflict";
    if (staysInDialog) return showRefusal(form, reply);
    if (isDone) finish(form);
    if (dialog.firstChild === asking) closeDialog();
    const own = JSON.parse(document.querySelector("main")?.dataset.seen ?? "{}").id;
    await (reply.gone?.includes(own) ? visit("/") : load({ isLive: false }));
    seeSelectionAgain();
    if (reply.code === "revision_conflict" && form?.matches("[data-is-editing] > *")) await showClash(form);
    else toast({ tone: "refusal", ...reply });
  }).finally(() => {
    underWay.delete(subject);
    document.body.ariaBusy = String(underWay.size > 0);
  });
}

async function answer(action, fields, seen) {
  try {
    const response = await post(`/actions/${action}`, fields, seen);
    return [response.ok, await response.json()];
  } catch {
    return [false, NO_ANSWER];
  }
}

function finish(form) {
  if (!form) return;
  showRefusal(form, null);
  if (form.closest("#page")) stopEditing(form);
  else form.reset();
  form.closest(".toast")?.remove();
}

async function showClash(form) {
  await showTab(form, "changes");
  const details = ["Below is what saving would change in it now. Save again to go ahead."];
  showRefusal(form, { message: "Someone else changed this while you were writing.", details });
}

function showRefusal(form, reply) {
  form.querySelector("[role=alert]")?.replaceChildren(reply ? [reply.message, ...reply.details].join(" ") : "");
}

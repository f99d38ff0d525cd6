// Links, buttons and forms: which of the other modules each one is for.

import { act } from "./actions.js";
import { takeKeyFromLink } from "./daemon.js";
import { closeDialog, dialog, openDialog, seenAtOpening } from "./dialogs.js";
import "./dragging.js";
import { showTab, startEditing, stopEditing } from "./editors.js";
import { clearSelection, focusedScope, seenFrom, toggle } from "./items.js";
import "./keys.js";
import { follow } from "./live.js";
import { settleIn } from "./moving.js";
import { isOffline, open, visit } from "./pages.js";
import { hasJustChanged, isAstray } from "./steadiness.js";
import { toast } from "./toasts.js";

const TYPING_MS = 150;

const commands = {
  cancel: (button) => (dialog.contains(button) ? closeDialog() : stopEditing(button.form)),
  deselect: clearSelection,
  edit: (button) => startEditing(button.closest(".editable")),
  keys: () => document.getElementById("keys").showModal(),
  tab: (button) => showTab(button.form, button.value),
  theme() {
    const root = document.documentElement;
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
  },
};

let typing;

/** Call `use` with what the person saw of the entities that this control is about, if they can have seen it. */
function withSeen(control, use) {
  if (dialog.contains(control)) return use(seenAtOpening());
  const origin = control.closest("#selection") ? (focusedScope() ?? control) : control;
  if (hasJustChanged(origin) && !control.closest("[data-expects-nothing]")) return holdBack();
  const seen = seenFrom(control);
  if (seen.length || !control.closest("#selection")) use(seen);
}

function holdBack() {
  toast({ tone: "alert", message: "The page changed just then, so nothing was done.", details: ["Look, and try again."] });
}

function urlOf(form) {
  const query = String(new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
  return form.getAttribute("action") + (query && `?${query}`);
}

/** The header's search box hands over to the search page's, with what was typed while that page was on its way. */
async function showResults(form) {
  const isOnItsPage = form.getAttribute("action") === location.pathname;
  await visit(urlOf(form), { replace: isOnItsPage && form.hasAttribute("data-as-typed") });
  const box = document.querySelector("#search #q");
  if (isOnItsPage || !box || !form.elements.q || box.value === form.elements.q.value) return;
  box.value = form.elements.q.value;
  box.form.requestSubmit();
}

function followLink(link, event) {
  const href = link.getAttribute("href");
  if (!href.match(/^(#|\/(?![/\\]))/) || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (href.startsWith("#")) {
    document.querySelector(href).scrollIntoView();
    return document.querySelector(href).focus({ preventScroll: true });
  }
  closeDialog();
  clearTimeout(typing);
  visit(href, { replace: link.hasAttribute("data-replaces") });
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("a[href], button, .select, :is(.card, .row)[data-item]");
  if (!control) return;
  const { command, opens, action } = control.dataset;
  // By the second click of a double click, another move or another edit may lie under the pointer.
  if (event.detail > 1 && (action || control.form?.dataset.action)) return event.preventDefault();
  if (isAstray(event)) {
    event.preventDefault();
    holdBack();
  } else if (command) commands[command](control);
  else if (opens) withSeen(control, (seen) => openDialog(opens, seen));
  else if (action) withSeen(control, (seen) => act(action, control.name ? { [control.name]: control.value } : {}, seen));
  else if (control.matches(".select")) toggle(control.closest("[data-item]"), { asRange: event.shiftKey });
  else if (control.href) followLink(control, event);
  else if (!control.matches("[data-item]")) return; // a form's own button
  else if (event.shiftKey || event.ctrlKey || event.metaKey) toggle(control, { asRange: event.shiftKey });
  else if (getSelection().isCollapsed) followLink(control.querySelector(".title"), event);
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.method === "dialog") return;
  event.preventDefault();
  clearTimeout(typing);
  if (!form.dataset.action) return showResults(form);
  const fields = Object.fromEntries(new FormData(form, submitter));
  withSeen(form, (seen) => act(form.dataset.action, fields, seen, form.matches(".menu") ? null : form));
});

document.addEventListener("input", ({ target: { form } }) => {
  if (!form?.matches("[data-as-typed]")) return;
  clearTimeout(typing);
  const isStillWanted = () => form.isConnected && (form.closest("main") || (form.matches(":focus-within") && !isOffline()));
  typing = setTimeout(() => isStillWanted() && form.requestSubmit(), TYPING_MS);
});

async function arrive() {
  closeDialog();
  await takeKeyFromLink().catch(() => {}); // opening the page then says that the daemon is gone
  await open();
}

addEventListener("popstate", arrive);
settleIn();
await arrive();
follow();

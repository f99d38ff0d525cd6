// The one dialog, which holds a menu or a form that the daemon renders.

import { post } from "./daemon.js";
import { keepDrafts, restoreDrafts } from "./drafts.js";
import { morph } from "./morph.js";
import { toast } from "./toasts.js";

export const dialog = document.getElementById("dialog");

let opened = null; // its address, and what was seen of the entities that it is about when it opened
let latest = Promise.resolve();
let typedAhead = null; // while its content is on the way

export const seenAtOpening = () => opened.seen;

export async function openDialog(address, seen) {
  closeDialog();
  const mine = (opened = { address, seen });
  typedAhead = "";
  dialog.replaceChildren();
  dialog.showModal();
  const content = await fetchContent("");
  if (opened !== mine) return;
  if (!content) return closeDialog();
  dialog.replaceChildren(...content.childNodes);
  restoreDrafts(dialog, address);
  const start = dialog.querySelector("[data-focus]");
  const [text, ...afterEnter] = typedAhead.split("\n");
  typedAhead = null;
  start.focus();
  if (text && start.matches("input, textarea")) start.value += text;
  if (start.id !== "menu-search") return;
  narrow();
  if (afterEnter.length) chooseActive();
}

export function closeDialog() {
  if (opened) keepDrafts(dialog, opened.address);
  opened = null;
  dialog.close();
  dialog.replaceChildren();
}

async function fetchContent(typed) {
  const address = new URL(`/dialogs/${opened.address}`, location.href);
  address.searchParams.set("typed", typed);
  try {
    const response = await post(address, {}, opened.seen);
    if (response.ok) return new DOMParser().parseFromString(await response.text(), "text/html").body;
    toast({ ...(await response.json()), tone: "refusal" });
  } catch {
    toast({ tone: "refusal", message: "The daemon did not answer." });
  }
}

const options = () => [...dialog.querySelectorAll("[role=option]")];
const active = () => dialog.querySelector("[aria-selected=true]");

function activate(option) {
  active()?.setAttribute("aria-selected", "false");
  option?.setAttribute("aria-selected", "true");
  option?.scrollIntoView({ block: "nearest" });
  dialog.querySelector("#menu-search").setAttribute("aria-activedescendant", option?.id ?? "");
}

function narrow() {
  const search = dialog.querySelector("#menu-search");
  const mine = opened;
  latest = latest.then(async () => {
    if (opened !== mine) return;
    const typed = search.value;
    const content = typed !== (mine.typed ?? "") && (await fetchContent(typed));
    if (opened !== mine) return;
    mine.typed = typed;
    if (content) morph(dialog.querySelector("[role=listbox]"), content.querySelector("[role=listbox]"));
    if (content || !active()) activate(options()[0]);
  });
}

/** Enter is for the options of all that was typed, not for those still on the screen. */
async function chooseActive() {
  const mine = opened;
  await latest;
  if (opened === mine) active()?.click();
}

dialog.addEventListener("input", ({ target }) => target.id === "menu-search" && narrow());
dialog.addEventListener("pointermove", ({ target }) => {
  const option = target.closest("[role=option]");
  if (option && option !== active()) activate(option);
});
dialog.addEventListener("click", ({ target }) => target === dialog && closeDialog());
dialog.addEventListener("cancel", closeDialog);
document.addEventListener("moving", closeDialog);
dialog.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const distance = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (typedAhead !== null && (key.length === 1 || key === "Enter")) typedAhead += key === "Enter" ? "\n" : key;
  else if (target.id !== "menu-search" || event.isComposing) return;
  else if (distance) activate(options().at((options().indexOf(active()) + distance) % options().length));
  else if (key === "Enter") chooseActive();
  else return;
  event.preventDefault();
});

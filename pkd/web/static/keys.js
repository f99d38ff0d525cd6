// The keyboard. Most keys press the button or link of the page that has them as its `data-key`.

import { startEditing, stopEditing } from "./editors.js";
import { clearSelection, selectAll, step, toggle } from "./items.js";
import { visit } from "./pages.js";
import { undoLast } from "./toasts.js";

const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1], k: [0, -1], j: [0, 1] };
const KEYS = {
  "/": () => (document.getElementById("q")?.checkVisibility() ? document.getElementById("q").focus() : press("g s")),
  x: () => toggle(document.activeElement.closest("[data-item]")),
  X: selectAll,
  e: () => onItsPage(() => startEditing(document.querySelector("#text .editable"))),
  r: () => onItsPage(() => document.getElementById("draft-comment")?.focus()),
  z: undoLast,
  Escape: clearSelection,
};

let lastKey;

function press(key) {
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  control?.click();
  return Boolean(control);
}

/** Do something on the focused item's page, or else on this one. */
async function onItsPage(work) {
  const link = document.activeElement.closest("[data-item]")?.querySelector("a.title");
  if (link) await visit(link.getAttribute("href"));
  if (!link || link.pathname === location.pathname) work();
}

/** Each handler says whether it took the key. A key that is held down must not confirm what its first press led to. */
function inForm({ key, target: { form }, ctrlKey, metaKey, repeat }) {
  if (key !== "Enter" || !(ctrlKey || metaKey) || !form) return false;
  if (!repeat) form.requestSubmit(form.querySelector("button.primary"));
  return true;
}

function inField({ key, target }) {
  if (target.closest("dialog")) {
    return false;
  } else if (key === "Escape") {
    const isWorthKeeping = target.matches("textarea") && target.value !== target.defaultValue;
    if (target.closest(".editable") && !isWorthKeeping) stopEditing(target.form);
    else target.parentElement.closest("[tabindex='-1'], #page").focus({ preventScroll: true });
    target.blur();
  } else if (key === "ArrowDown" && target.id === "q") {
    if (target.closest("main")) step(0, 1);
    else target.form.requestSubmit();
  } else {
    return false;
  }
  return true;
}

function onPage({ key, target, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || target.closest("dialog")) return false;
  const isGoing = lastKey === "g";
  lastKey = key;
  if (isGoing) return press(`g ${key}`);
  // Where there is a text to read, the arrows scroll it until an item has the focus.
  const scrolls = key.startsWith("Arrow") && !target.closest("[data-item]") && !document.querySelector("[data-arrows]");
  if (key in STEPS) return !scrolls && step(...STEPS[key]);
  if (!Object.hasOwn(KEYS, key)) return press(key);
  KEYS[key]();
  return true;
}

document.addEventListener("keydown", (event) => {
  const isInField = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (event.isComposing || event.defaultPrevented) return;
  const isWriting = isInField || event.target.closest(".writer");
  if ((isWriting && inForm(event)) || (isInField ? inField : onPage)(event)) event.preventDefault();
});

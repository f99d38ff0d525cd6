// Editing in place, and previews of what is being written.

import { post } from "./daemon.js";
import { seenFrom } from "./items.js";
import { refresh } from "./pages.js";

export function startEditing(editable) {
  if (!editable) return;
  editable.dataset.isEditing = "";
  const field = editable.querySelector("[name=value]");
  field.focus();
  field.setSelectionRange(field.value.length, field.value.length);
}

/** Also for a form that is always open, such as a comment's, which is only emptied. */
export function stopEditing(form) {
  form.reset();
  showTab(form, "write");
  const editable = form.closest(".editable");
  editable?.removeAttribute("data-is-editing");
  editable?.querySelector("[data-command=edit]").focus({ preventScroll: true });
  refresh();
}

/** `shown` is write, preview or changes. Whoever has seen the changes from the text as it is now may replace it. */
export async function showTab(form, shown) {
  const pane = form.querySelector(".preview");
  if (!pane) return;
  if (shown !== "write") {
    const fields = { ...Object.fromEntries(new FormData(form)), shown };
    const response = await post("/preview", fields, form.closest("dialog") ? [] : seenFrom(form));
    if (!response.ok) return;
    const content = new DOMParser().parseFromString(await response.text(), "text/html").body.firstElementChild;
    if (content.dataset.now) form.dataset.seen = content.dataset.now;
    pane.replaceChildren(content);
  }
  const isHidingFocus = shown !== "write" && form.querySelector("textarea:focus");
  if (isHidingFocus) form.querySelector(`[data-command=tab][value=${shown}]`).focus();
  form.dataset.isShowing = shown;
  for (const tab of form.querySelectorAll("[data-command=tab]")) tab.ariaPressed = String(tab.value === shown);
}

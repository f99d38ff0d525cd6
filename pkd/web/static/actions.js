// Calling a tool, and saying what came of it.

import { request } from "./daemon.js";
import { load } from "./pages.js";

const toasts = document.getElementById("toasts");
const MOST_TOASTS = 4;
const SHOWN_MS = { done: 5000, alert: 15000, refusal: 15000 };

export async function act(url, fields, done) {
  try {
    const response = await request(url, { method: "POST", body: JSON.stringify(fields) });
    const result = await response.json();
    if (response.ok) toast("done", done, result.displaced && `What was there is kept in ${result.displaced}`);
    else toast("refusal", result.error, result.remedy);
  } catch {
    toast("refusal", "The daemon did not answer.", "Look at the entity to see whether the change was made.");
  }
  await load();
}

export function toast(kind, message, detail, href) {
  const dismiss = element("button", { className: "quiet", textContent: "×", ariaLabel: "Dismiss" });
  const text = element("div", {}, element("strong", { textContent: message }));
  if (detail) text.append(element(href ? "a" : "span", { textContent: detail, href }));
  const shown = element("div", { className: `toast ${kind}` }, text, dismiss);
  const fade = () => (shown.matches(":hover, :focus-within") ? setTimeout(fade, 1000) : shown.remove());
  shown.addEventListener("click", (event) => event.target.closest("a, button") && shown.remove());
  setTimeout(fade, SHOWN_MS[kind]);
  toasts.append(shown);
  if (toasts.children.length > MOST_TOASTS) toasts.firstChild.remove();
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

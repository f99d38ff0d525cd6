// Saying what came of something.

const toasts = document.getElementById("toasts");
const MOST_TOASTS = 3;
const SHOWN_MS = { done: 10000, alert: 15000, refusal: 15000 };

/** It takes the place of an earlier one on the same `topic`, and a success takes that of every refusal. */
export function toast({ tone, message, details = [], links = [], undo, topic }) {
  if (topic) withdraw(topic);
  if (tone === "done") withdraw("refusal");
  const text = element("div", {}, element("strong", { textContent: message }));
  text.append(...details.map((detail) => element("span", {}, ...withCode(detail))));
  text.append(...links.map((link) => element("a", { textContent: link.text, href: link.href })));
  const dismiss = element("button", { className: "quiet", textContent: "×", ariaLabel: "Dismiss" });
  const shown = element("div", { className: `toast ${tone} ${topic ?? ""}` }, text, ...(undo ? [undoForm(undo)] : []), dismiss);
  const fade = () => (shown.matches(":hover, :focus-within") ? setTimeout(fade, 1000) : shown.remove());
  shown.addEventListener("click", ({ target }) => (target === dismiss || target.closest("a")) && shown.remove());
  setTimeout(fade, SHOWN_MS[tone]);
  toasts.append(shown);
  if (toasts.children.length > MOST_TOASTS) toasts.firstChild.remove();
}

export function withdraw(toneOrTopic) {
  for (const each of toasts.querySelectorAll(`.${toneOrTopic}`)) each.remove();
}

/** Press the newest Undo. */
export function undoLast() {
  [...toasts.querySelectorAll("button[value=Undo]")].at(-1)?.click();
}

function withCode(text) {
  return text.split("`").map((part, position) => (position % 2 ? element("code", { textContent: part }) : part));
}

function undoForm({ event, word }) {
  const button = element("button", { name: "word", value: word, textContent: word });
  const form = element("form", {}, element("input", { type: "hidden", name: "event", value: event }), button);
  form.dataset.action = "undo";
  return form;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

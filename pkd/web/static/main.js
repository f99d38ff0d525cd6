// Links, forms and keys.

import { act } from "./actions.js";
import { focusCard, offerMoves } from "./board.js";
import { follow } from "./live.js";
import { load, open, visit } from "./pages.js";

const TYPING_MS = 150;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const commands = {
  keys: () => document.getElementById("keys").showModal(),
  move: (origin) => offerMoves(origin.closest(".card")),
  search: () => document.getElementById("q")?.focus(),
  theme() {
    const root = document.documentElement;
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
  },
};
const KEYS = { "?": commands.keys, "/": commands.search, m: commands.move };

let typing;
let lastKey;

function urlOf(form) {
  const query = String(new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
  return form.getAttribute("action") + (query && `?${query}`);
}

function filter(form) {
  if (!form.isConnected) return;
  history.replaceState(null, "", urlOf(form));
  load();
}

document.addEventListener("click", (event) => {
  // By the second click of a double click, another move or another edit may lie under the pointer.
  if (event.detail > 1 && event.target.closest("form[method=post] button")) return event.preventDefault();
  const button = event.target.closest("[data-command]");
  const href = event.target.closest("a[href]")?.getAttribute("href");
  if (button) return commands[button.dataset.command](button);
  if (!href?.match(/^[/#]/) || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (href.startsWith("#")) document.querySelector(href).focus();
  else visit(href);
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.method === "dialog") return;
  event.preventDefault();
  if (form.method === "get") return form.matches("[data-as-typed]") ? filter(form) : visit(urlOf(form));
  form.closest("dialog")?.close();
  act(form.getAttribute("action"), Object.fromEntries(new FormData(form, submitter)), submitter.dataset.done);
});

document.addEventListener("input", ({ target: { form } }) => {
  if (!form?.matches("[data-as-typed]")) return;
  clearTimeout(typing);
  typing = setTimeout(filter, TYPING_MS, form);
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, select, dialog")) return;
  const destination = lastKey === "g" && document.querySelector(`nav [data-key="${CSS.escape(key)}"]`);
  lastKey = key;
  if (destination) destination.click();
  else if (key in KEYS) KEYS[key](target);
  else if (key in ARROWS && document.querySelector(".card")) focusCard(...ARROWS[key]);
  else return;
  event.preventDefault();
});

addEventListener("popstate", open);
await open();
follow();

// Moving cards. The legal columns are only a hint here: the daemon decides, and its refusal is shown.

import { act, element } from "./actions.js";
import { hold } from "./pages.js";

const dialog = document.getElementById("move");
const columns = () => [...document.querySelectorAll(".column")];
const titlesIn = (column) => [...column.querySelectorAll(".card .title")];

let dragged = null;

export function offerMoves(card) {
  if (!card?.querySelector("[data-command=move]:not([hidden])")) return;
  const title = card.querySelector(".title");
  const choices = card.closest(".column").querySelector(".choices").cloneNode(true);
  choices.querySelector("[name=id]").value = card.dataset.id;
  title.focus(); // the dialog gives the focus back, and it then follows the card
  dialog.replaceChildren(element("h2", { id: "move-title", textContent: `Move “${title.textContent}” to` }), ...choices.children);
  dialog.showModal();
}

/** Focus the card that lies `across` columns and `down` rows away, passing over empty columns. */
export function focusCard(across, down) {
  const filled = columns().map(titlesIn).filter((titles) => titles.length);
  const current = document.activeElement.closest(".card")?.querySelector(".title");
  const column = filled.findIndex((titles) => titles.includes(current));
  if (column < 0) return filled[0]?.[0].focus();
  const titles = filled[column + across] ?? filled[column];
  titles[Math.max(0, Math.min(filled[column].indexOf(current) + down, titles.length - 1))].focus();
}

function endDrag() {
  dragged = null;
  for (const marked of document.querySelectorAll("[data-drag]")) delete marked.dataset.drag;
  hold(false);
}

document.addEventListener("dragstart", (event) => {
  dragged = event.target.matches?.(".card") ? event.target : null;
  if (!dragged) return;
  hold(true);
  event.dataTransfer.setData("text/plain", dragged.dataset.id);
  const home = dragged.closest(".column");
  const legal = JSON.parse(home.dataset.next);
  for (const column of columns()) {
    if (column !== home) column.dataset.drag = legal.includes(column.dataset.state) ? "legal" : "illegal";
  }
});

for (const type of ["dragenter", "dragover"]) {
  document.addEventListener(type, (event) => dragged && event.target.closest?.("[data-drag]") && event.preventDefault());
}

document.addEventListener("drop", (event) => {
  const column = dragged && event.target.closest("[data-drag]");
  if (!column) return;
  event.preventDefault();
  const fields = { id: dragged.dataset.id, to_state: column.dataset.state };
  endDrag();
  act("/tools/transition_entity", fields, `Moved to ${column.ariaLabel.toLowerCase()}.`);
});

document.addEventListener("dragend", endDrag);

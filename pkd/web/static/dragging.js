// Dragging cards. The legal columns are only a hint here: the daemon decides, and its refusal is shown.

import { act } from "./actions.js";
import { seenWith } from "./items.js";
import { holding } from "./pages.js";

let drag = null; // what was seen of the cards, and how to end the hold on the page

function endDrag() {
  for (const marked of document.querySelectorAll("[data-drag]")) delete marked.dataset.drag;
  drag?.release();
  drag = null;
}

document.addEventListener("dragstart", (event) => {
  const card = event.target;
  if (!card.matches?.(".card[data-seen]")) return;
  holding(() => new Promise((release) => (drag = { seen: seenWith(card), release })));
  event.dataTransfer.setData("text/plain", drag.seen.map((each) => each.id).join(" "));
  const home = card.closest(".column");
  const legal = JSON.parse(home.dataset.moves);
  for (const column of document.querySelectorAll(".column")) {
    if (column !== home) column.dataset.drag = legal.includes(column.dataset.state) ? "legal" : "illegal";
  }
});

for (const type of ["dragenter", "dragover"]) {
  document.addEventListener(type, (event) => drag && event.target.closest?.("[data-drag]") && event.preventDefault());
}

document.addEventListener("drop", (event) => {
  const column = drag && event.target.closest("[data-drag]");
  if (!column) return;
  event.preventDefault();
  act("move", { value: column.dataset.state }, drag.seen);
  endDrag();
});

document.addEventListener("dragend", endDrag);

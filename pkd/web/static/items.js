// The items of a page, such as cards and rows: going from one to the next, and selecting some.

const selection = new Map(); // by each item's id, what was seen of it when it was selected
let lastToggled = null;

const itemsIn = (root) => [...root.querySelectorAll("[data-item]")];
const titlesIn = (root) => [...root.querySelectorAll("[data-item] .title")];
const seenOf = (scope) => (scope ? [JSON.parse(scope.dataset.seen)].flat() : []);

/** What an action from this element applies to, as the person saw it. */
export function seenFrom(element) {
  if (!element.closest("#selection")) return seenOf(element.closest("[data-seen]"));
  return selection.size ? [...selection.values()] : seenOf(focusedScope());
}

/** A selected card that is dragged takes the others along. */
export function seenWith(item) {
  return selection.has(item.id) ? [...selection.values()] : seenOf(item);
}

export function focusedScope() {
  return document.activeElement.closest("[data-seen]") ?? document.querySelector("main[data-seen]");
}

/** Focus the item that lies `across` columns and `down` rows away, passing over empty columns. Says if there is any. */
export function step(across, down) {
  const columns = [...document.querySelectorAll(".column")];
  const lanes = (columns.length ? columns : [document]).map(titlesIn).filter((titles) => titles.length);
  const current = document.activeElement.closest("[data-item]")?.querySelector(".title");
  const lane = lanes.findIndex((titles) => titles.includes(current));
  if (lane < 0) {
    const first = titlesIn(document.activeElement)[0] ?? lanes[0]?.[0];
    first?.focus();
    return Boolean(first);
  }
  const titles = lanes[lane + across] ?? lanes[lane];
  const row = lanes[lane].indexOf(current) + down;
  const above = row < 0 && document.querySelector("main [data-focus]");
  (above || titles[Math.max(0, Math.min(row, titles.length - 1))]).focus();
  return true;
}

/** With `asRange`, also those between it and the last one that was toggled. */
export function toggle(item, { asRange = false } = {}) {
  if (!item?.querySelector(".select")) return;
  const siblings = itemsIn(item.parentElement);
  const ends = [siblings.indexOf(item), siblings.findIndex((each) => each.id === lastToggled)];
  const range = asRange && ends[1] >= 0 ? siblings.slice(Math.min(...ends), Math.max(...ends) + 1) : [item];
  setSelected(range, !selection.has(item.id));
  lastToggled = item.id;
}

/** All in the focused item's list, or else in the page. */
export function selectAll() {
  setSelected(itemsIn(document.activeElement.closest("[data-list]") ?? document), true);
}

export function clearSelection() {
  selection.clear();
  showSelection();
}

/** After an action, whose outcome has shown the selected items anew. */
export function seeSelectionAgain() {
  setSelected([...selection.keys()].map((id) => document.getElementById(id)).filter(Boolean), true);
}

function setSelected(items, isSelected) {
  for (const item of items.filter((each) => each.querySelector(".select"))) {
    if (isSelected) selection.set(item.id, seenOf(item)[0]);
    else selection.delete(item.id);
  }
  showSelection();
}

function showSelection() {
  for (const id of selection.keys()) if (!document.getElementById(id)) selection.delete(id);
  for (const box of document.querySelectorAll(".select")) {
    box.checked = selection.has(box.closest("[data-item]")?.id);
    box.closest("[data-item]")?.toggleAttribute("data-is-selected", box.checked);
  }
  const bar = document.getElementById("selection");
  bar?.toggleAttribute("data-is-shown", selection.size > 0);
  if (bar) bar.querySelector("output").value = `${selection.size} selected`;
}

document.addEventListener("shown", ({ detail }) => (detail.isNew ? clearSelection() : showSelection()));

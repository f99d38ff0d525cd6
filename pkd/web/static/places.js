// Where the reader is in a page: its scrolling and its focus. They outlast a redrawing, and come back with Back.

const scrollers = () => [...document.querySelectorAll("#page [data-scrolls]")];

/** Selectors for what should get the focus, should its element go: itself, its item, then those near it. */
export function focusLine({ withNeighbours }) {
  const focused = document.activeElement;
  const item = focused.closest("[data-item]");
  const items = item ? [item, ...(withNeighbours ? [item.nextElementSibling, item.previousElementSibling] : [])] : [];
  const titles = items.map((each) => each?.querySelector(".title"));
  const around = focused.parentElement?.closest("[tabindex='-1']");
  return [focused, ...titles, around].map((each) => each && selectorOf(each)).filter(Boolean);
}

function selectorOf(element) {
  const [id, href] = ["id", "href"].map((name) => element.getAttribute(name));
  if (id) return `#${CSS.escape(id)}`;
  return href && `${selectorOf(element.closest("[id]"))} [href="${CSS.escape(href)}"]`;
}

export function focusFirstOf(selectors, options) {
  const shown = [...selectors, "main"].map((each) => document.querySelector(each)).find((each) => each?.checkVisibility());
  shown?.focus({ preventScroll: shown.id === "main" || options.preventScroll });
}

/** `entry` names an entry of the history. */
export function rememberPlace(entry) {
  const scrolled = scrollers().map((each) => [each.id, each.scrollLeft, each.scrollTop]);
  const place = { top: scrollY, scrolled, focus: focusLine({ withNeighbours: true }) };
  sessionStorage.setItem(entry, JSON.stringify(place));
}

/** Says whether the entry had a place. */
export function returnToPlace(entry) {
  const place = JSON.parse(sessionStorage.getItem(entry));
  if (!place) return false;
  for (const [id, left, top] of place.scrolled) document.getElementById(id)?.scrollTo(left, top);
  scrollTo(0, place.top);
  focusFirstOf(place.focus, { preventScroll: true });
  return true;
}

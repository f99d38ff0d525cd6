// A live change must not put something else under a hand that is already on its way.
// A list keeps its order while the pointer is in it, and whatever did change takes no action for a moment.

const SETTLING_MS = 800;
const CONTROLS = "a[href], button, input, summary, [data-item]";

let pointer = null;
let pinnedList = null;
const arrivals = new WeakMap(); // when each item appeared, or a control was put under the pointer

const under = (selector) => pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest(selector);

/** Run a live `change`, which is given the item that must stay in its place. */
export function steadily(change) {
  const seen = new Map([...document.querySelectorAll("[data-seen]")].map((scope) => [scope, scope.dataset.seen]));
  const control = under(CONTROLS);
  const pinned = under("[data-list] > *");
  change(pinned);
  pinnedList = pinned?.parentElement;
  if (under(CONTROLS) && under(CONTROLS) !== control) arrivals.set(under(CONTROLS), performance.now());
  for (const scope of document.querySelectorAll("[data-seen]:not(form)")) {
    if (!seen.has(scope)) arrivals.set(scope, performance.now());
    if (scope.dataset.seen !== seen.get(scope)) markAsChanged(scope);
  }
}

/** Whether what the element acts on has changed too lately to have been seen. */
export function hasJustChanged(element) {
  return Boolean(element.closest("[data-seen]")?.hasAttribute("data-is-changed"));
}

/** Whether this click may have been meant for something that was there a moment ago. */
export function isAstray(click) {
  const hit = [CONTROLS, "[data-item]"].map((selector) => click.target.closest(selector));
  return click.detail > 0 && hit.some((each) => performance.now() - arrivals.get(each) < SETTLING_MS);
}

function markAsChanged(scope) {
  const mine = (scope.dataset.isChanged = String(performance.now()));
  setTimeout(() => scope.dataset.isChanged === mine && delete scope.dataset.isChanged, SETTLING_MS);
}

function follow(place) {
  pointer = place;
  if (!pinnedList || under("[data-list]") === pinnedList) return;
  pinnedList = null;
  document.dispatchEvent(new Event("unpinned"));
}

document.addEventListener("pointermove", (event) => {
  follow(event.pointerType === "touch" ? null : { x: event.clientX, y: event.clientY });
});
document.documentElement.addEventListener("pointerleave", () => follow(null));

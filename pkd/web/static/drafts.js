// Text that was typed and not sent. It outlasts a visit to another page, and a dialog that was dismissed.

const drafts = new Map(JSON.parse(sessionStorage.drafts ?? "[]")); // those that are not on the screen
let arePacked = false;

const fieldsIn = (root) => [...root.querySelectorAll("[data-draft]")];
const isTyped = (field) => field.value !== field.defaultValue;

export function keepDrafts(root, owner) {
  for (const field of fieldsIn(root).filter(isTyped)) {
    const draft = { text: field.value, began: field.defaultValue, seen: field.form.dataset.seen };
    drafts.set(`${owner} ${field.id}`, draft);
  }
}

export function restoreDrafts(root, owner) {
  for (const field of fieldsIn(root)) {
    const draft = drafts.get(`${owner} ${field.id}`);
    if (!drafts.delete(`${owner} ${field.id}`)) continue;
    field.defaultValue = draft.began;
    field.value = draft.text;
    if (draft.seen) field.form.dataset.seen = draft.seen;
    field.closest(".editable")?.setAttribute("data-is-editing", "");
  }
}

export const areDraftsKept = () => drafts.size > 0;

/** For a tab that leaves, and takes them along. */
export function packDrafts() {
  arePacked = true;
  return [...drafts];
}

export function unpackDrafts(packed) {
  for (const [key, draft] of packed) drafts.set(key, draft);
}

addEventListener("pagehide", () => {
  sessionStorage.removeItem("drafts"); // older ones must not come back if these are too long to store
  if (!arePacked) sessionStorage.drafts = JSON.stringify([...drafts]);
});
addEventListener("beforeunload", (event) => !arePacked && fieldsIn(document).some(isTyped) && event.preventDefault());

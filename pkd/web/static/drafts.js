// Text that was typed and not sent. It outlasts a visit to another page, and a dialog that was dismissed.

const drafts = new Map();

const fieldsIn = (root) => [...root.querySelectorAll("[data-draft]")];
const isTyped = (field) => field.value !== field.defaultValue;

export function keepDrafts(root, owner) {
  for (const field of fieldsIn(root)) {
    const draft = { text: field.value, began: field.defaultValue, seen: field.form.dataset.seen };
    if (isTyped(field)) drafts.set(`${owner} ${field.id}`, draft);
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

addEventListener("beforeunload", (event) => fieldsIn(document).some(isTyped) && event.preventDefault());

// Makes one tree equal another while keeping its nodes, and with them typed text, focus, selection and scrolling.
// What the script owns is left alone: attributes named data-is-*, `open`, and all inside [data-own].

/** `pinned` is an item of a list, which must stay where it is, and so must those before it. */
export function morph(current, wanted, pinned) {
  if (current.isEqualNode(wanted)) return;
  if (current.nodeType !== Node.ELEMENT_NODE) {
    current.nodeValue = wanted.nodeValue;
  } else if (current.matches("[data-is-editing] > form")) {
    // The draft began from the text that it replaces. While that is the same, so is what the person saw.
    const [began, now] = [current, wanted].map((form) => form.elements.value.defaultValue);
    if (began === now) current.dataset.seen = wanted.dataset.seen;
  } else if (!current.hasAttribute("data-own")) {
    morphAttributes(current, wanted);
    morphChildren(current, wanted, pinned);
  }
}

function morphAttributes(current, wanted) {
  const isReset = current.matches("input:not(:focus)") && current.defaultValue !== wanted.defaultValue;
  for (const { name } of [...current.attributes]) {
    if (!wanted.hasAttribute(name) && name !== "open" && !name.startsWith("data-is-")) current.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  if (isReset) current.value = wanted.defaultValue;
}

function morphChildren(parent, wantedParent, pinned) {
  const nodes = [...parent.childNodes];
  const spare = Map.groupBy(nodes, keyOf);
  const pairs = [...wantedParent.childNodes].map((wanted) => [spare.get(keyOf(wanted))?.shift(), wanted]);
  const staying = nodes.slice(0, nodes.indexOf(pinned) + 1);
  for (const node of [...spare.values()].flat()) {
    if (staying.includes(node)) leaveAsGap(node);
    else if (!node.querySelector?.("[data-is-editing] > form")) node.remove();
  }
  let place = staying.length ? pinned.nextSibling : parent.firstChild;
  for (const [kept, wanted] of pairs) {
    if (kept && kept === place) place = place.nextSibling;
    else if (!staying.includes(kept)) parent.insertBefore(kept ?? wanted, place);
    if (kept) morph(kept, wanted, pinned);
  }
}

function leaveAsGap(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return;
  for (const each of [node, ...node.querySelectorAll("[id]")]) each.removeAttribute("id");
  for (const child of node.children) child.inert = true;
  node.removeAttribute("data-seen");
  node.removeAttribute("data-item");
  node.draggable = false;
  node.dataset.isGone = "";
}

// A node with an id stands only for itself, and a control is never turned into one that does something else.
// Others pair up by tag, in order.
function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  if (node.getAttribute("id")) return `id ${node.getAttribute("id")}`;
  const purpose = node.matches("button") ? ["value", "aria-label"] : [];
  const names = ["href", "data-action", "data-opens", "data-is-gone", ...purpose];
  return [node.nodeName, ...names.map((name) => node.getAttribute(name))].join(" ");
}

// Makes one tree equal another while keeping its nodes, and with them typed text, focus, selection and scrolling.

export function morph(current, wanted) {
  if (current.isEqualNode(wanted)) return;
  if (current.nodeType !== Node.ELEMENT_NODE) {
    current.nodeValue = wanted.nodeValue;
    return;
  }
  for (const { name } of [...current.attributes]) if (!wanted.hasAttribute(name)) current.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  morphChildren(current, wanted);
}

function morphChildren(parent, wantedParent) {
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const pairs = [...wantedParent.childNodes].map((wanted) => [spare.get(keyOf(wanted))?.shift(), wanted]);
  for (const node of [...spare.values()].flat()) node.remove();
  let place = parent.firstChild;
  for (const [kept, wanted] of pairs) {
    if (kept && kept === place) place = place.nextSibling;
    else parent.insertBefore(kept ?? wanted, place);
    if (kept) morph(kept, wanted);
  }
}

// A node with an id stands only for itself; others pair up by tag, in order. (A form's `id` may be a field.)
const keyOf = (node) => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;

// Updates the DOM in place, which preserves focus, scroll positions, typed text and open pickers.

const CLIENT_ATTRIBUTES = new Set(["open", "style"]);

const isSameKind = (node, newNode) => node.nodeName === newNode.nodeName && node.id === newNode.id;

/** Make the children of `parent` equal to those of `newParent`, which is consumed. */
export function patchChildren(parent, newParent) {
  let node = parent.firstChild;
  for (const newNode of [...newParent.childNodes]) {
    let match = node;
    while (newNode.id && match && match.id !== newNode.id) match = match.nextSibling;
    if (!match || !isSameKind(match, newNode)) {
      parent.insertBefore(newNode, node);
      continue;
    }
    removeSiblings(node, match);
    patchNode(match, newNode);
    node = match.nextSibling;
  }
  removeSiblings(node, null);
}

export function patchNode(node, newNode) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== newNode.data) node.data = newNode.data;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...newNode.getAttributeNames()])) {
    const value = newNode.getAttribute(name);
    if (CLIENT_ATTRIBUTES.has(name) || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  if (node instanceof HTMLTemplateElement) node.content.replaceChildren(newNode.content);
  else patchChildren(node, newNode);
}

/** Remove the nodes from `start` up to, but excluding, its sibling `end`. */
function removeSiblings(start, end) {
  for (let node = start; node !== end; ) {
    const { nextSibling } = node;
    node.remove();
    node = nextSibling;
  }
}

// Text from the data reaches the page only as `textContent` or on a canvas, so markup stays text.

export const byId = (id) => document.getElementById(id);

/** Text that stays the same costs no layout. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** A row of a table that the pointer or the Enter key chooses. */
export function choosableRow(texts, choose) {
  const row = Object.assign(document.createElement("tr"), { tabIndex: 0, onclick: choose });
  row.onkeydown = (event) => void (event.key === "Enter" && choose());
  for (const text of texts) row.insertCell().textContent = text;
  return row;
}

/** Moves only what differs, so that a list keeps its scroll, its focus and a click in progress. */
export function setChildren(parent, wanted) {
  const kept = new Set(wanted);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

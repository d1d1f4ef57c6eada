// Everything reaches the page as a text node. The service's security policy forbids parsing HTML from a string.

export const $ = (selector, within = document) => within.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function pill(text, tone) {
  const made = element("span", { className: "pill" }, text);
  made.dataset.tone = tone;
  return made;
}

/** Leaves the node alone if nothing changed, or a screen reader would say it twelve times a second. */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Shows a notice, or hides it if there is no text. */
export function notify(node, text, good = false) {
  write(node, text ?? "");
  node.hidden = !text;
  node.classList.toggle("good", good);
  node.classList.toggle("bad", !good);
}

let toastTimer;
export function toast(text, good = false) {
  notify($("#toast"), text, good);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => notify($("#toast")), 5000);
}

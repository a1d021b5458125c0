// Elements, dialogs and messages. Text only ever becomes text nodes, never markup.

export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(9).filter((child) => child || child === 0));
  return element;
}

export function button(label, onclick, { key, style = "", ...properties } = {}) {
  return h(`button${style}`, { type: "button", onclick, ...properties }, label, key && h("kbd", { "aria-hidden": true }, key));
}

export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);

export function choice(options, value, onchange) {
  const items = Object.entries(options).map(([key, text]) => h("option", { value: key, selected: key === value }, text));
  return h("select", { onchange: (event) => onchange?.(event.target.value) }, items);
}

export const empty = (title, advice, ...actions) => h(".empty", {}, h("h2", {}, title), h("p", {}, advice), actions);
export const when = (stamp) => new Date(stamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function tell(text, style = "") {
  const message = h(`p${style}`, {}, sentence(text));
  document.querySelector("#messages").append(message);
  setTimeout(() => message.remove(), style ? 12000 : 4000);
}

// Resolves to true if the form was submitted, and false if it was dismissed.
export function ask(title, body, confirm = "OK", style = ".primary") {
  return new Promise((resolve) => {
    const dialog = h("dialog", { onclose: () => { dialog.remove(); resolve(dialog.returnValue === "yes"); } },
      h("form", { method: "dialog" }, h("h2", {}, title), body,
        h("footer", {}, button(confirm ? "Cancel" : "Close", () => dialog.close()),
          confirm && h(`button${style}`, { value: "yes" }, confirm))));
    document.body.append(dialog);
    dialog.showModal();
  });
}

export async function busy(control, label, work) {
  const before = [...control.childNodes];
  control.disabled = true;
  fill(control, h("span.spinner"), label);
  try {
    return await work();
  } finally {
    control.disabled = false;
    fill(control, before);
  }
}

export function picker(properties, onfiles) {
  const input = h("input", { type: "file", multiple: true, hidden: true, ...properties });
  input.onchange = () => { onfiles([...input.files]); input.value = ""; };
  return input;
}

export function dropZone(element, ondrop) {
  element.ondragover = (event) => { event.preventDefault(); element.classList.add("dropping"); };
  element.ondragleave = () => element.classList.remove("dropping");
  element.ondrop = (event) => { event.preventDefault(); element.classList.remove("dropping"); ondrop(event.dataTransfer); };
  return element;
}

export function save(blob, name) {
  const link = h("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

// The shortcuts of the screen that is showing.
export const keys = { current: {} };

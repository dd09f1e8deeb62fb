// What several pages do to themselves.

const TOUCHING_MS = 800;
const CHOOSING_MS = 6000; // A list that is open would close.

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

export const element = (name, text = "", properties = {}) => Object.assign(document.createElement(name), { textContent: text }, properties);

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const shortKey = (key) => key.replace(/^(settings|workload|storage)\./, "");

export const describe = (factors) => Object.entries(factors).map(([key, value]) => (key === "variant" ? value : `${shortKey(key)}=${value}`)).join(", ");

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

let lastTouched = 0;
for (const kind of ["pointerdown", "keydown"]) addEventListener(kind, () => (lastTouched = Date.now()), true);

export const fieldsOf = (part) => [...part.querySelectorAll("input:not([type=hidden], [type=password], [type=file]), select, textarea")];
export const isTickable = (field) => ["checkbox", "radio"].includes(field.type);
export const keyOf = (field) => [field.name || field.id, isTickable(field) ? field.value : ""].join("=");
export const stateOf = (field) => (isTickable(field) ? field.checked : field.value);
export const setState = (field, state) => (field[isTickable(field) ? "checked" : "value"] = state);

export function isEdited(field) {
  if (field.matches("select")) return field.value !== (field.querySelector("option[selected]") ?? field.options[0])?.value;
  return stateOf(field) !== (isTickable(field) ? field.defaultChecked : field.defaultValue);
}

// Carries over what the reader has ticked, typed and focused. Returns the element to focus.
function carryOver(old, newest) {
  const edits = new Map(fieldsOf(old).filter(isEdited).map((field) => [keyOf(field), stateOf(field)]));
  for (const field of fieldsOf(newest)) if (edits.has(keyOf(field))) setState(field, edits.get(keyOf(field)));
  const focused = old.contains(document.activeElement) && document.activeElement;
  const mark = (each) => (each.matches("input, select, textarea") ? keyOf(each) : `${each.getAttribute("href")} ${each.ariaLabel ?? each.textContent}`);
  return focused && [...newest.querySelectorAll(focused.localName)].find((each) => mark(each) === mark(focused));
}

// Replaces a part of the page with its newest form, unless the reader has only just touched the page. Says whether it did.
export async function refresh(selector) {
  const isInUse = () => Date.now() - lastTouched < (document.activeElement.matches("select") ? CHOOSING_MS : TOUCHING_MS);
  if (document.hidden || isInUse()) return false;
  const response = await fetch(location.href);
  const newest = new DOMParser().parseFromString(await response.text(), "text/html").querySelector(selector);
  if (!newest || isInUse()) return false;
  const old = document.querySelector(selector);
  // Charts keep their room until they are drawn again.
  for (const plots of newest.querySelectorAll("figure .plots")) {
    const height = old.querySelector(`#${plots.parentElement.id} .plots`)?.offsetHeight ?? 0;
    plots.appendChild(element("div")).style.height = `${height}px`;
  }
  old.querySelectorAll("details").forEach((each, index) => newest.querySelectorAll("details")[index]?.toggleAttribute("open", each.open));
  const focused = carryOver(old, newest);
  old.replaceWith(newest);
  if (focused) focused.focus({ preventScroll: true });
  return true;
}

// Goes to an address, or reloads. It ends only if the reader comes back, so a button stays disabled while the next page loads.
export function leave(address) {
  if (address) location.assign(address);
  else location.reload();
  return new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
}

// A refusal names a field as the API does. This puts the form's own label there.
export function inFormsWords(form, message) {
  const label = (name) => form.elements[name]?.labels?.[0]?.textContent.trim().replace(/\s{2,}[^]*/, "").split(",")[0].trim();
  const named = (whole, name) => (label(name) ? `“${label(name)}”` : whole);
  return message.replace(/^(\w+)(?=:)/gm, named).replace(/the field (\w+)/g, named);
}

export async function whileBusy(buttons, work) {
  for (const button of buttons) button.disabled = true;
  try {
    await work();
  } finally {
    for (const button of buttons) button.disabled = false;
  }
}

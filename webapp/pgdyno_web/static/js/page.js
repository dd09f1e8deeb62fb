// What several pages do to themselves.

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

// Replaces a part of the page with its newest form, unless the reader is at work in it. Says whether it did.
export async function refresh(selector) {
  const isInUse = () => {
    const part = document.querySelector(selector);
    const fields = [...part.querySelectorAll("input, option:checked")];
    const isEdited = (field) => (field.matches("option") ? !field.defaultSelected && field.index : field.checked !== field.defaultChecked || (field.type === "text" && field.value !== field.defaultValue));
    return part.contains(document.activeElement) || fields.some(isEdited);
  };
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
  old.replaceWith(newest);
  return true;
}

export async function whileBusy(buttons, work) {
  for (const button of buttons) button.disabled = true;
  try {
    await work();
  } finally {
    for (const button of buttons) button.disabled = false;
  }
}

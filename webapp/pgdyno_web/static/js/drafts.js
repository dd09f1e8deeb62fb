// Keeps what was typed in a <form data-draft> for as long as its tab is open, through reloads and other pages.

import { fieldsOf, isEdited, keyOf, setState, stateOf } from "./page.js";

const placeOf = (form) => `draft ${form.dataset.draft || location.pathname + location.search}`;

function keep(form) {
  const edits = fieldsOf(form).filter(isEdited).map((field) => [keyOf(field), stateOf(field)]);
  try {
    sessionStorage.setItem(placeOf(form), JSON.stringify(edits));
    onbeforeunload = null;
  } catch {
    onbeforeunload = (event) => event.preventDefault(); // It is too large to keep, so leaving asks first.
  }
}

export function forget(form) {
  sessionStorage.removeItem(placeOf(form));
  onbeforeunload = null;
}

export function startDrafts() {
  for (const form of document.querySelectorAll("form[data-draft]")) {
    const edits = new Map(JSON.parse(sessionStorage.getItem(placeOf(form))) ?? []);
    for (const field of fieldsOf(form)) if (edits.has(keyOf(field))) setState(field, edits.get(keyOf(field)));
    if (edits.size) form.closest("details")?.setAttribute("open", "");
    form.addEventListener("input", () => keep(form));
  }
}

// Moves a page's error to the field that it is about, and words it with that field's label.

import { inFormsWords } from "./page.js";

export function start(fault) {
  const field = document.querySelector(`main label > [name="${CSS.escape(fault.dataset.key)}"]`);
  if (!field) return;
  fault.textContent = inFormsWords(field.form, fault.dataset.message);
  fault.id = "fault";
  field.setAttribute("aria-invalid", "true");
  field.setAttribute("aria-describedby", fault.id);
  field.closest("label").after(fault);
  field.focus();
}

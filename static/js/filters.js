// Keeps a list's filter controls in step with its address, which alone decides what is listed.

document.addEventListener("change", ({ target }) => target.closest("[data-filters] select")?.form.requestSubmit());

// Leaves empty filters out of the address, which people paste to each other.
document.addEventListener("formdata", ({ target, formData }) => {
  if (!target.matches("[data-filters]")) return;
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

// The back/forward cache returns a page as it was left, showing the choice that led away from it.
window.addEventListener("pageshow", ({ persisted }) => {
  if (persisted) for (const form of document.querySelectorAll("[data-filters], .search")) form.reset();
});

// A filter that is typed but not yet applied goes to both the export and the list.
document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-export]");
  const form = document.querySelector("[data-filters][data-edited]");
  if (!link || !form) return;
  event.preventDefault();
  if (!form.reportValidity()) return;
  // Marked as a download, it is not cancelled by the form's own navigation.
  Object.assign(link.cloneNode(), { search: new URLSearchParams(new FormData(form)), download: "" }).click();
  form.requestSubmit();
});

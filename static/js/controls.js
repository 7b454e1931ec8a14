// Small behaviours that any page may use.

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  // The clipboard exists only on HTTPS and on localhost.
  if (!navigator.clipboard) return void prompt("Copy this:", button.dataset.copy);
  await navigator.clipboard.writeText(button.dataset.copy);
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
});

// Marks a form that holds something typed, which a refresh must keep and an export must apply.
document.addEventListener("input", ({ target }) => target.form?.toggleAttribute("data-edited", true));
document.addEventListener("reset", ({ target }) => target.removeAttribute("data-edited"));

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  document.getElementById("search")?.select();
});

for (const here of document.querySelectorAll(".side [aria-current], .tabs [aria-current]")) {
  here.scrollIntoView({ block: "nearest", inline: "center" });
}

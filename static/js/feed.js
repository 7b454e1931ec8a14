// The live feed: pausing it, and keeping an all-day tab small.

const feed = document.getElementById("feed");
const button = document.getElementById("pause");
const isPaused = () => new URLSearchParams(location.search).get("paused") === "yes";

function withPause(address, paused) {
  const url = new URL(address);
  if (paused) url.searchParams.set("paused", "yes");
  else url.searchParams.delete("paused");
  return url;
}

function showPause() {
  feed.toggleAttribute("data-paused", isPaused());
  button.textContent = isPaused() ? "Resume" : "Pause";
  document.dispatchEvent(new Event("live:check"));
}

function trim() {
  const rows = [...feed.querySelectorAll(".feed-row")];
  const surplus = rows.splice(Number(feed.dataset.maxRows));
  if (!surplus.length) return;
  for (const row of surplus) row.remove();
  const older = document.getElementById("older");
  const url = new URL(older.href);
  url.searchParams.set("cursor", rows.at(-1).dataset.position);
  Object.assign(older, { href: url, hidden: false });
}

if (button) {
  // The pause is kept in the address, so that it outlasts a change of filter, a reload and Back.
  button.addEventListener("click", () => {
    history.replaceState(null, "", withPause(location.href, !isPaused()));
    showPause();
  });
  document.addEventListener("click", ({ target }) => {
    const link = target.closest("main a");
    if (link?.pathname === location.pathname) link.href = withPause(link.href, isPaused());
  });
  document.querySelector("[data-filters]").addEventListener("formdata", ({ formData }) => {
    if (isPaused()) formData.set("paused", "yes");
  });
  document.addEventListener("live:updated", trim);
  showPause();
}

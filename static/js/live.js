// Polling: pausing it, saying when it has stopped working, and keeping an all-day feed small.

const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "short" });
const state = document.getElementById("live-state");
const pauseButton = document.getElementById("pause");
let paused = false;
let failing = false;
let heardAt = new Date();

function showState() {
  document.body.classList.toggle("stale", failing);
  if (!state) return;
  const text = paused ? "Paused" : failing ? `Not updating since ${clock.format(heardAt)}` : "Updating live";
  // Writing the same text again would make screen readers repeat it every second.
  if (state.textContent !== text) state.textContent = text;
  state.classList.toggle("paused", paused);
  state.classList.toggle("bad", failing && !paused);
}

function trimFeed() {
  const feed = document.getElementById("feed");
  const rows = [...(feed?.querySelectorAll(".feed-row") ?? [])];
  const surplus = rows.splice(Number(feed?.dataset.maxRows));
  if (!surplus.length) return;
  for (const row of surplus) row.remove();
  const older = document.getElementById("older");
  const url = new URL(older.href);
  url.searchParams.set("cursor", rows.at(-1).dataset.position);
  Object.assign(older, { href: url, hidden: false });
}

pauseButton?.addEventListener("click", () => {
  paused = !paused;
  pauseButton.textContent = paused ? "Resume" : "Pause";
  showState();
});

// The cursor stays where it is meanwhile, so nothing is missed.
document.addEventListener("htmx:beforeRequest", (event) => {
  const kind = event.detail.elt.dataset.poll;
  if (kind !== undefined && (document.hidden || (paused && kind === "pausable"))) event.preventDefault();
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.requestConfig.elt.dataset.poll !== "pausable") return;
  failing = !detail.successful;
  if (!failing) heardAt = new Date();
  showState();
});

document.addEventListener("htmx:afterSettle", trimFeed);

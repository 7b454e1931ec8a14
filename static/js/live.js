// Keeps each [data-poll] region of a page current, and says so whenever one is not known to be.
// A region counts as current only for a while after an answer, so a cause that nobody foresaw still shows.

const TICK = 1000;
const GRACE = 3000;
const RETRY = 5000;
const TIMEOUT = 10_000;
const version = document.querySelector("meta[name=version]").content;
const notice = document.getElementById("stale-notice");
const loadedAt = Date.now();
const states = new Map();
let leftAt = 0;

// The wall clock, because the monotonic one stands still while a computer sleeps. It can also be set back.
const elapsed = (since) => Math.abs(Date.now() - since);
const interval = (region) => region.dataset.every * 1000;
const isPaused = (region) => "paused" in region.dataset;
const regions = () => [...document.querySelectorAll("[data-poll]")];
const emit = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail }));

function stateOf({ id }) {
  if (!states.has(id)) states.set(id, { askedAt: loadedAt, currentAt: loadedAt, problem: "", isBusy: false });
  return states.get(id);
}

function tick() {
  for (const region of regions()) {
    const state = stateOf(region);
    const wait = state.problem ? Math.min(interval(region), RETRY) : interval(region);
    const isDue = elapsed(state.askedAt) > wait - TICK / 2;
    if (isDue && !state.isBusy && !document.hidden && !isPaused(region)) poll(region, state);
  }
  showState();
}

async function poll(region, state) {
  Object.assign(state, { askedAt: Date.now(), isBusy: true });
  try {
    const { fresh, problem = "" } = await ask(region);
    // The region keeps its URL, so what is dropped here is asked for again on resuming.
    if (isPaused(region)) return;
    if (fresh) update(region, fresh);
    state.problem = problem;
    if (!problem) state.currentAt = state.askedAt;
  } finally {
    state.isBusy = false;
    showState();
  }
}

/** Resolves to the region's fresh markup, to a problem, or to neither if nothing has changed. */
async function ask(region) {
  let response, text;
  try {
    response = await fetch(region.dataset.poll, {
      headers: { "HX-Request": "true", "HX-Current-URL": location.href, "X-Poll": version },
      signal: AbortSignal.timeout(TIMEOUT),
    });
    text = await response.text();
  } catch {
    return { problem: "signwatch is not answering." };
  }
  if (response.headers.has("HX-Redirect")) {
    leave(() => location.assign(response.headers.get("HX-Redirect")));
    return { problem: "Your login has ended." };
  }
  if (response.headers.has("HX-Refresh")) {
    leave(() => location.reload());
    return { problem: "signwatch has been upgraded." };
  }
  if (response.status === 204) return {};
  const answer = new DOMParser().parseFromString(text, "text/html");
  const fresh = response.ok && answer.getElementById(region.id);
  if (fresh) {
    emit("live:fetched", { fresh, serverTime: Date.parse(response.headers.get("Date")) });
    return { fresh };
  }
  const reason = answer.querySelector("body > .notice[role=alert]")?.textContent;
  return { problem: reason ?? `The answer was not this page (HTTP ${response.status}).` };
}

// Polls go on while the next page loads, and each would otherwise start that load again.
function leave(navigate) {
  if (elapsed(leftAt) < TIMEOUT) return;
  leftAt = Date.now();
  navigate();
}

function update(region, fresh) {
  const list = fresh.dataset.prependTo;
  if (list) {
    region.querySelector(list).prepend(...fresh.children);
    region.dataset.poll = fresh.dataset.poll;
  } else {
    // Morphing changes only what differs, which keeps the focus, the selection and the scroll position.
    const callbacks = {
      beforeNodeMorphed: (old, next) => !(isFormInUse(old) && old.getAttribute("action") === next.getAttribute("action")),
      beforeAttributeUpdated: (name) => name !== "open",
    };
    Idiomorph.morph(region, fresh, { callbacks });
  }
  htmx.process(region);
  emit("live:updated");
}

const isFormInUse = (node) => node.matches?.("form:is([data-edited], .htmx-request, :has(.outcome > *))");

function spoken(moment) {
  const isToday = new Date(moment).toDateString() === new Date().toDateString();
  return new Date(moment).toLocaleString("en-GB", { timeStyle: "short", dateStyle: isToday ? undefined : "medium" });
}

/** The page is as old as its oldest region. */
function verdict() {
  const running = regions().filter((region) => !isPaused(region));
  const late = running.filter((one) => stateOf(one).problem || elapsed(stateOf(one).currentAt) > interval(one) + GRACE);
  if (late.length) {
    const since = spoken(Math.min(...late.map((region) => stateOf(region).currentAt)));
    const problem = late.map((region) => stateOf(region).problem).find(Boolean);
    if (problem) return { name: "stale", label: `Not updating since ${since}`, problem };
    return { name: "late", label: "Catching up", problem: `This page is from ${since}.` };
  }
  if (document.querySelector("[data-behind]")) return { name: "behind", label: "Behind" };
  const paused = regions().find(isPaused);
  if (paused) return { name: "paused", label: `Paused at ${spoken(stateOf(paused).currentAt)}` };
  return { name: "live", label: "Updating live" };
}

function showState() {
  const { name, label, problem } = verdict();
  document.body.dataset.freshness = name;
  setText(document.getElementById("live-state"), label);
  setText(notice.querySelector("strong"), problem ? `${label}.` : "");
  setText(notice.querySelector("span"), problem ?? "");
}

// Writing the same text again would make screen readers repeat it every second.
function setText(element, text) {
  if (element && element.textContent !== text) element.textContent = text;
}

setInterval(tick, TICK);
document.addEventListener("visibilitychange", tick);
document.addEventListener("live:check", tick);
window.addEventListener("pageshow", tick);
showState();

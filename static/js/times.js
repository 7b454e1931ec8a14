// Shows times in the reader's zone, and keeps relative ones current.

const YEAR = 365 * 86400;
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const day = { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", timeZoneName: "short" };
const thisYear = new Intl.DateTimeFormat("en-GB", day);
const otherYear = new Intl.DateTimeFormat("en-GB", { ...day, year: "numeric" });
const exact = new Intl.DateTimeFormat("en-GB", { dateStyle: "full", timeStyle: "long" });
const relative = new Intl.RelativeTimeFormat("en");
// How far the server's clock is ahead of this computer's, which may be wrong.
let skew = 0;

function inWords(moment) {
  const seconds = (moment - Date.now() - skew) / 1000;
  if (seconds <= -2 * YEAR) return relative.format(Math.trunc(seconds / YEAR), "year");
  const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  return unit ? relative.format(Math.trunc(seconds / unit[1]), unit[0]) : "just now";
}

function localise(root) {
  for (const element of root.querySelectorAll("time:not([title])")) {
    const moment = new Date(element.dateTime);
    const format = moment.getFullYear() === new Date().getFullYear() ? thisYear : otherYear;
    element.title = exact.format(moment);
    if (!("relative" in element.dataset)) element.textContent = format.format(moment);
  }
}

function age() {
  for (const element of document.querySelectorAll("time[data-relative]")) {
    const words = inWords(new Date(element.dateTime));
    if (element.textContent !== words) element.textContent = words;
  }
}

localise(document);
document.addEventListener("htmx:afterSettle", () => localise(document));
document.addEventListener("live:fetched", ({ detail }) => {
  skew = detail.serverTime - Date.now() || 0;
  localise(detail.fresh);
});
document.addEventListener("visibilitychange", age);
setInterval(age, 10_000);

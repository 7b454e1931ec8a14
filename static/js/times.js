// Shows times in the reader's zone, and keeps relative ones current.

const YEAR = 365 * 86400;
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const day = { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", timeZoneName: "short" };
const thisYear = new Intl.DateTimeFormat("en-GB", day);
const otherYear = new Intl.DateTimeFormat("en-GB", { ...day, year: "numeric" });
const exact = new Intl.DateTimeFormat("en-GB", { dateStyle: "full", timeStyle: "long" });
const relative = new Intl.RelativeTimeFormat("en");

function inWords(moment) {
  const seconds = (moment - Date.now()) / 1000;
  if (seconds <= -2 * YEAR) return relative.format(Math.trunc(seconds / YEAR), "year");
  const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  return unit ? relative.format(Math.trunc(seconds / unit[1]), unit[0]) : "just now";
}

function render(elements) {
  for (const element of elements) {
    const moment = new Date(element.dateTime);
    const format = moment.getFullYear() === new Date().getFullYear() ? thisYear : otherYear;
    element.title = exact.format(moment);
    element.textContent = "relative" in element.dataset ? inWords(moment) : format.format(moment);
  }
}

const renderNew = () => render(document.querySelectorAll("time:not([title])"));
renderNew();
document.addEventListener("htmx:afterSettle", renderNew);
setInterval(() => render(document.querySelectorAll("time[data-relative]")), 20_000);

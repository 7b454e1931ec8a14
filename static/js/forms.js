// Shows one result at a time, where the reader is looking, and sends a form once however often it is clicked.

const PLACE = "form-place";
const SENT_AT = "form-sent-at";
const DOUBLE_CLICK = 500;
const isForm = ({ target }) => target?.matches(".outcome");
// For each form that awaits an answer: its `button`, whether it `isEdited` since, and the button to press `next`.
const waiting = new WeakMap();
let isLeaving = false;

function reveal(result) {
  result?.scrollIntoView({ block: "nearest" });
}

// Sending a form moves things, or loads another page, so a double click's second half could land on anything.
function ignorePointer() {
  const elapsed = Math.abs(Date.now() - sessionStorage.getItem(SENT_AT));
  if (elapsed < DOUBLE_CLICK) document.body.animate({ pointerEvents: ["none", "none"] }, DOUBLE_CLICK - elapsed);
}
ignorePointer();

// A system can be set to a slower double click than that. Touch screens may not count clicks, so both are needed.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("form[method=post] button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

// htmx drops what a busy form submits. That is right for a repeat, but Save during a test must follow it.
document.addEventListener("submit", ({ target, submitter }) => {
  const sent = waiting.get(target);
  if (sent && (sent.isEdited || submitter !== sent.button)) sent.next = submitter;
}, { capture: true });

document.addEventListener("htmx:beforeRequest", (event) => {
  if (!isForm(event.detail)) return;
  const { elt, target, requestConfig } = event.detail;
  if (isLeaving || target.hasAttribute("aria-busy")) return event.preventDefault();
  target.setAttribute("aria-busy", "true");
  waiting.set(target.closest("form"), { button: requestConfig.triggeringEvent?.submitter });
  sessionStorage.setItem(SENT_AT, Date.now());
  ignorePointer();
  for (const old of document.querySelectorAll("main [data-result], .outcome > *")) {
    // A preview stays while its own button is at work.
    if (!old.contains(elt)) old.remove();
  }
});

// htmx drops error answers by default, but a form's belongs beside its button.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.isError && isForm(detail) && detail.serverResponse.startsWith("<p ")) detail.shouldSwap = true;
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (!isForm(detail)) return;
  const { target, xhr } = detail;
  const form = target.closest("form");
  const { isEdited, next } = waiting.get(form) ?? {};
  waiting.delete(form);
  target.removeAttribute("aria-busy");
  if (xhr.getResponseHeader("HX-Redirect")) return leaveFrom(form);
  if (!detail.successful && !xhr.responseText.startsWith("<p ")) {
    // The request may have been carried out before the answer was lost.
    target.innerHTML = '<p class="notice bad" role="alert">signwatch did not answer. Reload to see whether this was done.</p>';
  } else if (isEdited) {
    outdate(target);
    target.innerHTML ||= '<p class="notice" role="status">You edited the form before its answer came. Try again.</p>';
  }
  reveal(target);
  // htmx counts the form as busy until this event is over.
  if (next) setTimeout(() => next.click());
});

// A form that redraws its section is gone by now, and its result is somewhere in the new one.
document.addEventListener("htmx:oobAfterSwap", ({ target }) => reveal(target.querySelector("[role=status]")));

/** A result or a preview describes what was sent, so it goes. An error stays to be worked from, marked as earlier. */
function outdate(outcome) {
  const error = outcome.querySelector(":scope > [role=alert]");
  if (error) error.className = "notice outdated";
  else outcome.replaceChildren();
}

document.addEventListener("input", ({ target: { form } }) => {
  if (waiting.has(form)) Object.assign(waiting.get(form), { isEdited: true, next: null });
  form?.querySelectorAll(".outcome").forEach(outdate);
});

function leaveFrom(form) {
  isLeaving = true;
  const place = { path: location.pathname, action: form.getAttribute("action"), top: form.getBoundingClientRect().top };
  sessionStorage.setItem(PLACE, JSON.stringify(place));
}

/** Moves the page's message to the form that caused it, if that is still here, and puts the form back where it was. */
function showFlashed() {
  const place = JSON.parse(sessionStorage.getItem(PLACE));
  sessionStorage.removeItem(PLACE);
  const result = document.querySelector("main > [data-result]");
  if (!result) return;
  // A lone button has no room for a message, and another row's button may share its action.
  const forms = place?.path === location.pathname ? [...document.querySelectorAll("form:not(.action)")] : [];
  const form = forms.find((one) => one.getAttribute("action") === place.action && one.checkVisibility());
  if (form) {
    form.querySelector(".outcome").append(result);
    scrollBy(0, form.getBoundingClientRect().top - place.top);
  }
  result.focus({ preventScroll: true });
  reveal(result);
}

// Later than the browser's own scrolling, and also on coming Back to a page that was left.
window.addEventListener("pageshow", ({ persisted }) => {
  isLeaving = false;
  if (!persisted) showFlashed();
});

// Shows one result at a time, where the reader is looking, and sends a form once however often it is clicked.

const PLACE = "form-place";
const isForm = ({ target }) => target?.matches(".outcome");
let isLeaving = false;

function reveal(result) {
  result?.scrollIntoView({ block: "nearest" });
}

document.addEventListener("htmx:beforeRequest", (event) => {
  if (!isForm(event.detail)) return;
  const { elt, target } = event.detail;
  if (isLeaving || target.hasAttribute("aria-busy")) return event.preventDefault();
  target.setAttribute("aria-busy", "true");
  for (const old of document.querySelectorAll("main > [data-result], .outcome > *")) {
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
  target.removeAttribute("aria-busy");
  if (xhr.getResponseHeader("HX-Redirect")) return leaveFrom(target.closest("form"));
  if (!detail.successful && !xhr.responseText.startsWith("<p ")) {
    // The request may have been carried out before the answer was lost.
    target.innerHTML = '<p class="notice bad" role="alert">signwatch did not answer. Reload to see whether this was done.</p>';
  }
  reveal(target);
});

// A form that redraws its section is gone by now, and its result is somewhere in the new one.
document.addEventListener("htmx:oobAfterSwap", ({ target }) => reveal(target.querySelector("[role=status]")));

// A result or a preview describes what was sent, so it goes once that is edited. An error stays, to be worked from.
document.addEventListener("input", ({ target }) => target.form?.querySelector(".outcome > :not([role=alert])")?.remove());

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

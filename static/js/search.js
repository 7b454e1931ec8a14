// Moves through the search box's suggestions by keyboard.

document.querySelector(".search")?.addEventListener("keydown", (event) => {
  const stops = [...event.currentTarget.querySelectorAll("input, .suggestions a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape") {
    event.currentTarget.querySelector(".suggestions").replaceChildren();
    stops[0].focus();
  } else if (step) {
    event.preventDefault();
    stops.at((stops.indexOf(document.activeElement) + step) % stops.length).focus();
  }
});

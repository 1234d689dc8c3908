// What every page does: link to its neighbours, mark the section in view, and unfold for print.
const all = (selector) => [...document.querySelectorAll(selector)];

function linkUp(selector) {
  for (const link of all(selector)) {
    link.href = link.dataset.href;
    link.closest("[hidden]")?.removeAttribute("hidden");
  }
}

// A mailed report has no neighbours. It is in its folder if a figure that should lie beside it loads.
const beside = document.querySelector("[data-beside]")?.dataset.beside;
if (beside && location.pathname.endsWith("/report.html")) {
  Object.assign(new Image(), { onload: () => linkUp("[data-href]:not([data-index])"), src: beside });
}
for (const link of all("[data-index]")) {
  if (new URL(link.dataset.href, location).pathname.endsWith("/diagnostics/index.html")) linkUp("[data-index]");
}

// A section that needs a script is listed only once that has run.
for (const link of all(".contents a")) link.parentElement.hidden = document.getElementById(link.hash.slice(1)).hidden;
const contents = all(".contents li:not([hidden]) a");
function markSection() {
  const atEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 2;
  const topOf = (link) => document.getElementById(link.hash.slice(1)).getBoundingClientRect().top;
  const current = contents.findLast((link) => atEnd || topOf(link) < Math.min(innerHeight / 3, 200));
  for (const link of contents) link.setAttribute("aria-current", link === current);
}
addEventListener("scroll", markSection, { passive: true });
markSection();

let folded = [];
addEventListener("beforeprint", () => (folded = all("details:not([open])")).forEach((part) => (part.open = true)));
addEventListener("afterprint", () => folded.forEach((part) => (part.open = false)));

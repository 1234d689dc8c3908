// The what-if panel. Its data are running totals at each of a list of cutoffs, from nobody to everybody.
(() => {
  "use strict";
  const panel = document.getElementById("what-if");
  const data = JSON.parse(panel.querySelector("script").textContent);
  const form = panel.querySelector("form");
  const chart = panel.querySelector("svg");
  const { words, test, tuning } = data;
  const steps = test.tp.map((_, step) => step);
  const last = steps.length - 1;
  const OUTCOMES = { true_positive: "tp", false_positive: "fp", false_negative: "fn", true_negative: "tn" };
  const BOX = { left: 62, right: 420, top: 26, bottom: 208 };

  const field = (name) => form.elements.namedItem(name);
  const acted = (side, step) => side.tp[step] + side.fp[step];
  const share = (step) => acted(test, step) / acted(test, last);
  const capacity = () => Math.min(Math.max(field("capacity").valueAsNumber / 100, 0), 1);
  const within = (side, limit) => steps.filter((step) => !(acted(side, step) > limit * acted(side, last) + 1e-9));

  function counts(side, step) {
    const tp = side.tp[step], fp = side.fp[step];
    return { tp, fp, fn: side.tp[last] - tp, tn: side.fp[last] - fp };
  }

  function earned(side, step) {
    let total = 0;
    for (const [outcome, cell] of Object.entries(OUTCOMES)) {
      total += (field(outcome + ".plus").valueAsNumber || 0) * counts(side, step)[cell];
      const sums = side.sums[outcome];
      const sum = sums && (cell.endsWith("p") ? sums[step] : sums[last] - sums[step]);
      if (sums) total += (field(outcome + ".times").valueAsNumber || 0) * sum;
    }
    return total / acted(side, last);
  }

  function bestStep() {
    const allowed = within(tuning, capacity());
    if (!data.payoff && !Number.isNaN(capacity())) return allowed.at(-1);
    const youden = (side, step) => side.tp[step] * side.fp[last] - side.fp[step] * side.tp[last];
    const merit = data.payoff ? earned : youden;
    return allowed.reduce((best, step) => (merit(tuning, step) > merit(tuning, best) + 1e-11 ? step : best));
  }

  const fixed = (value, digits) =>
    value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });

  function percent(value) {
    const nearestEnd = Math.min(value, 1 - value);
    const digits = nearestEnd <= 0 || (value >= 0.1 && value <= 0.99) ? 0 : nearestEnd >= 0.001 ? 1 : 3;
    return Number((100 * value).toFixed(digits)) + "%";
  }

  function money(value) {
    const size = Math.abs(value);
    const digits = size >= 1000 ? 0 : size > 1e-9 && size < 0.01 ? 4 : 2;
    return (value < -1e-9 ? "−" : "") + words.currency + (/\p{L}$/u.test(words.currency) ? " " : "") + fixed(size, digits);
  }

  function sentence(step) {
    const reached = test.tp[step] / test.tp[last];
    const worth = data.payoff ? `${money(earned(test, step))} per ${words.row}` : "";
    if (!share(step)) return `${words.action} nobody${worth && ", for " + worth}.`;
    const whom = share(step) === 1 ? `all ${words.rows}` : `the top ${percent(share(step))} of ${words.rows}`;
    const lift = `${fixed(reached / share(step), 1)} times as many as chance`;
    return `${words.action} ${whom}. That reaches ${percent(reached)} of ${words.positives}, ${lift}${worth && ", for " + worth}.`;
  }

  function mark(tag, attributes, text = "") {
    const element = document.createElementNS(chart.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    chart.append(element);
  }

  function draw(step) {
    const values = steps.map((at) => (data.payoff ? earned(test, at) : test.tp[at] / test.tp[last]));
    const span = Math.max(0, ...values) - Math.min(0, ...values) || 1;
    const power = 10 ** Math.floor(Math.log10(span / 5));
    const tick = [1, 2, 5, 10].find((size) => size * power >= span / 5) * power;
    const low = Math.floor(Math.min(0, ...values) / tick), high = Math.max(Math.ceil(Math.max(0, ...values) / tick), low + 1);
    const x = (value) => BOX.left + value * (BOX.right - BOX.left);
    const y = (value) => BOX.bottom - ((value / tick - low) / (high - low)) * (BOX.bottom - BOX.top);
    const title = data.payoff ? `Profit per ${words.row}` : `Share of ${words.positives} reached`;
    chart.replaceChildren();
    chart.setAttribute("aria-label", `${title}, by the share acted on`);
    if (capacity() < 1) {
      const edge = x(capacity());
      mark("rect", { class: "over", x: edge, y: BOX.top, width: BOX.right - edge, height: BOX.bottom - BOX.top });
      mark("text", { x: BOX.right, y: 14, "text-anchor": "end" }, "Shaded: over capacity");
    }
    for (let line = low; line <= high; line++) {
      const at = y(line * tick);
      mark("line", { class: line ? "grid" : "zero", x1: BOX.left, x2: BOX.right, y1: at, y2: at });
      mark("text", { x: BOX.left - 6, y: at + 4, "text-anchor": "end" }, (data.payoff ? money : percent)(line * tick));
    }
    for (const at of [0, 0.25, 0.5, 0.75, 1]) mark("text", { x: x(at), y: 224, "text-anchor": "middle" }, percent(at));
    mark("text", { x: 0, y: 14 }, title);
    mark("text", { x: x(0.5), y: 243, "text-anchor": "middle" }, `Share of ${words.rows} acted on`);
    mark("line", { class: "chance", x1: x(0), x2: x(1), y1: y(values[0]), y2: y(values[last]) });
    mark("polyline", { points: steps.map((at) => `${x(share(at))},${y(values[at])}`).join(" ") });
    mark("circle", { cx: x(share(step)), cy: y(values[step]), r: 6 });
  }

  // The capacity holds on the test rows too, whatever was chosen.
  function show(wanted, moveSlider = true) {
    const allowed = within(test, capacity()).at(-1);
    const step = Math.min(wanted, allowed);
    if (moveSlider || wanted > allowed) field("share").value = Math.round(100 * share(step));
    field("share").setAttribute("aria-valuetext", percent(share(step)));
    for (const cell of panel.querySelectorAll("[data-count]")) cell.textContent = fixed(counts(test, step)[cell.dataset.count], 0);
    panel.querySelector(".sentence").textContent = sentence(step);
    if (data.payoff) panel.dataset.earned = earned(test, step);
    draw(step);
  }

  function drag(event) {
    if (!event.buttons) return;
    const { left, width } = chart.getBoundingClientRect();
    const at = (((event.clientX - left) / width) * chart.viewBox.baseVal.width - BOX.left) / (BOX.right - BOX.left);
    show(within(test, Math.max(at, 0)).at(-1));
  }

  form.addEventListener("input", ({ target }) =>
    target.name === "share" ? show(within(test, target.valueAsNumber / 100).at(-1), false) : show(bestStep()),
  );
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => setTimeout(() => show(data.chosen)));
  chart.addEventListener("pointerdown", drag);
  chart.addEventListener("pointermove", drag);
  panel.hidden = false;
  show(data.chosen);
})();

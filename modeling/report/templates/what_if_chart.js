// The panel's chart, and numbers as phrases.py words them.
const BOX = { left: 62, right: 420, top: 26, bottom: 208 }, LETTER_WIDTH = 9;

const fixed = (value, digits) => value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });

function percent(value) {
  const nearestEnd = Math.min(value, 1 - value);
  const digits = nearestEnd <= 1e-12 || (value >= 0.1 && value <= 0.99) ? 0 : nearestEnd >= 0.001 ? 1 : 3;
  // Python rounds a half to the even digit.
  return (100 * value).toLocaleString("en", { maximumFractionDigits: digits, roundingMode: "halfEven" }) + "%";
}

function money(value) {
  const size = Math.abs(value), { currency } = data.words;
  const digits = size >= 1000 ? 0 : size >= 5e-5 && size < 0.01 ? 4 : 2;
  return (value <= -5e-5 ? "−\u2060" : "") + currency + (/\p{L}$/u.test(currency) ? "\u00a0" : "") + fixed(size, digits);
}

// `curve` and `point` hold a share and a value each.
function drawChart(chart, { curve, point, capacity, title, format }) {
  function mark(tag, attributes, text = "") {
    const element = document.createElementNS(chart.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    chart.append(element);
  }
  const values = [0, point.value, ...curve.map(({ value }) => value)];
  const least = Math.min(...values), most = Math.max(...values), span = most - least || 1;
  const power = 10 ** Math.floor(Math.log10(span / 5));
  const tick = [1, 2, 5, 10].find((size) => size * power >= span / 5) * power;
  const low = Math.floor(least / tick), high = Math.max(Math.ceil(most / tick), low + 1);
  BOX.left = 12 + LETTER_WIDTH * Math.max(format(low * tick).length, format(high * tick).length);
  const x = (share) => BOX.left + share * (BOX.right - BOX.left);
  const y = (value) => BOX.bottom - ((value / tick - low) / (high - low)) * (BOX.bottom - BOX.top);
  chart.replaceChildren();
  chart.setAttribute("aria-label", `${title}, by the share acted on`);
  if (capacity && capacity < 1) {
    mark("rect", { class: "over", x: x(capacity), y: BOX.top, width: BOX.right - x(capacity), height: BOX.bottom - BOX.top });
  }
  for (let line = low; line <= high; line++) {
    const at = y(line * tick);
    mark("line", { class: line ? "grid" : "zero", x1: BOX.left, x2: BOX.right, y1: at, y2: at });
    mark("text", { x: BOX.left - 6, y: at + 4, "text-anchor": "end" }, format(line * tick));
  }
  for (const at of [0, 0.25, 0.5, 0.75, 1]) mark("text", { x: x(at), y: 224, "text-anchor": "middle" }, percent(at));
  mark("text", { x: 0, y: 14 }, title);
  const shaded = capacity && capacity < 1 ? " (shaded: over capacity)" : "";
  mark("text", { x: x(0.5), y: 243, "text-anchor": "middle" }, `Share acted on${shaded}`);
  mark("line", { class: "chance", x1: x(0), x2: x(1), y1: y(0), y2: y(curve.at(-1).value) });
  mark("polyline", { points: curve.map(({ share, value }) => `${x(share)},${y(value)}`).join(" ") });
  mark("circle", { cx: x(point.share), cy: y(point.value), r: 6 });
}

function shareUnder(chart, event) {
  const { left, width } = chart.getBoundingClientRect();
  return Math.max((((event.clientX - left) / width) * chart.viewBox.baseVal.width - BOX.left) / (BOX.right - BOX.left), 0);
}

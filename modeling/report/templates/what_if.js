// The what-if panel: read the form, choose as the run would, and say what that achieves.
const form = panel.querySelector("form"), chart = panel.querySelector("svg");
const test = new Totals(data.test), tuning = new Totals(data.tuning), expected = data.expected && new Totals({ ...data.tuning, ...data.expected });
const { words } = data;
const LARGEST_AMOUNT = 1e12;
const field = (name) => form.elements.namedItem(name);

// One comma before three digits could part thousands or decimals, so that is refused.
function readNumber(text) {
  const signed = text.trim().replace(/^[−–]/, "-");
  if (/^[+-]?[1-9]\d{0,2}((,\d{3}){2,}|(,\d{3})+\.\d*)$/.test(signed)) return Number(signed.replaceAll(",", ""));
  const plain = signed.replace(/^([+-]?\d*),(\d{1,2}|\d{4,})$/, "$1.$2").replace(/^([+-]?0),/, "$1.");
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
}

// `errors` leave nothing to show; `cautions` are about input that is possible, but probably a slip.
function readForm() {
  const errors = [], cautions = [], limits = { ...data.limits }, payoff = structuredClone(data.payoff);
  let samePayoff = true, sameLimits = true;
  for (const input of form.querySelectorAll("input[type=text]")) {
    const name = input.labels[0].textContent.trim(), isLimit = input.name in limits;
    const text = isLimit ? input.value.replace(/%\s*$/, "") : input.value, value = readNumber(text);
    let error = "";
    if (input.value === input.defaultValue || value === Number(input.defaultValue || NaN)) {
      // The run's own value stands, to its last digit.
    } else if (isLimit && !text.trim()) {
      sameLimits &&= limits[input.name] === null;
      limits[input.name] = null;
    } else if (Number.isNaN(value)) {
      error = `type a plain number, such as ${isLimit ? "25 or 2.5" : "1200, 41.5 or −9"}`;
    } else if (isLimit) {
      if (value <= 0 || value > 100) error = "type a percentage above 0 and up to 100, or leave it empty";
      else if (value < 1) cautions.push(`${name}: ${value} is less than one in a hundred. For ${percent(value)}, type ${parseFloat(percent(value))}.`);
      limits[input.name] = value / 100;
      sameLimits = false;
    } else {
      if (Math.abs(value) > LARGEST_AMOUNT) error = "that is too large to be an amount of money";
      const [outcome, part] = input.name.split(".");
      payoff[outcome][part] = value;
      samePayoff = false;
    }
    input.setAttribute("aria-invalid", Boolean(error));
    if (error) errors.push(`${name}: ${error}.`);
  }
  if (payoff) {
    // What acting on everybody gains on the positives, and loses on the others.
    const factors = gainFactors(payoff), totals = { tp: test.tp, fp: test.fp, ...test.sums };
    const sum = (...terms) => terms.reduce((total, term) => total + (totals[term] ? factors[term] * totals[term][test.last] : 0), 0);
    const gain = sum("tp", "true_positive", "false_negative"), loss = -sum("fp", "false_positive", "true_negative");
    if (Object.values(payoff).every(({ plus, times, column }) => !plus && !(column && times))) errors.push("Every payoff is zero. Give at least one a value.");
    if (loss < 0) cautions.push("A false alarm now earns more than leaving alone. If it is a cost, give it a minus sign.");
    if (gain < 0) cautions.push("A miss now earns more than a catch. If it is a cost, give it a minus sign.");
  }
  if (data.byGain && !samePayoff) {
    cautions.push(`The ${words.rows} stay ranked by the run's own payoffs. A new run would rank them afresh, so its figures will differ.`);
  }
  return { payoff, samePayoff, limits, same: samePayoff && sameLimits, errors, cautions };
}

const clearlyAboveZero = (mean, ...value) => data.noise !== null && mean > 1e-12 + data.noise * test.errorOfMean(mean, ...value);

const cells = ({ tp, fp }) => ({ tp, fp, fn: Math.max(test.positives - tp, 0), tn: Math.max(test.negatives - fp, 0) });

// What acting up to a step achieves, in the form of `data.start`.
function outcomeAt(step, payoff) {
  const outcome = { tp: test.tp[step], fp: test.fp[step], rows: test.rows[step] };
  const share = test.acted(step) / test.total, rate = test.positives / test.total;
  // The lift is clear if the covariance of being acted on and being positive is.
  const [acted, rest] = [1 - share, -share].map((side) => ({ tp: side * (1 - rate), fp: -side * rate }));
  outcome.clearLift = clearlyAboveZero(outcome.tp / test.total - share * rate, step, acted, rest);
  if (payoff) {
    outcome.gain = test.gain(step, payoff) / test.total;
    outcome.clearlyPays = clearlyAboveZero(outcome.gain, step, gainFactors(payoff));
  }
  return outcome;
}

const kindOfGain = (payoff) => ["saving", "profit", "extra profit"][Math.sign(test.earned(0, payoff)) + 1];

function sentence(outcome, { payoff, limits }) {
  const share = (outcome.tp + outcome.fp) / test.total, reached = outcome.tp / test.positives, all = share > 1 - 1e-9;
  if (!share && outcome.tied) return `The scores cannot say whom to choose: more ${words.rows} share the top score than the capacity holds.`;
  const whom = !share ? "nobody" : all ? `all ${words.rows}` : `the top ${percent(share)} of ${words.rows}${data.byGain ? " by expected gain" : ""}`;
  const enough = outcome.rows >= data.fewestRows;
  const hasAim = payoff || Object.values(limits).some(Boolean);
  const advise = data.trust === "sound" && enough && hasAim && (payoff ? outcome.clearlyPays : outcome.clearLift);
  let text = advise ? `${words.action} ${whom}.` : `${data.trust === "doubted" ? "As it stands, it" : "This"} picks ${whom}.`;
  if (!share) return text;
  if (!enough) return `${text} That is only ${outcome.rows} of the test ${words.rows}: too few to say what it achieves.`;
  text += ` That reaches ${percent(reached)} of ${words.positives}`;
  if (data.trust === "doubted") return `${text}.`;
  if (outcome.clearLift) text += `, ${fixed(reached / share, 1)} times as many as chance`;
  else if (!all) text += ", not clearly more than chance";
  if (!payoff) return `${text}.`;
  text += `. The ${kindOfGain(payoff)}, against doing nothing, is about ${money(outcome.gain)} per ${words.row}.`;
  return outcome.clearlyPays ? text : `${text} That is not clearly better than doing nothing.`;
}

function choose(asked) {
  if (asked.same) return data.start;
  const { cutoff, unmet } = chooseCutoff(data, tuning, expected, asked);
  const wanted = test.stepAt(cutoff), step = Math.min(wanted, test.lastWithin(asked.limits.capacity));
  return { ...outcomeAt(step, asked.payoff), unmet, tied: !step && wanted > 0 && data.topIsTied };
}

// With `byHand`, that share is shown in place of the rule's, as far as the capacity allows.
function update(byHand) {
  const asked = readForm(), { payoff, errors, cautions } = asked, { capacity } = asked.limits;
  const say = (selector, text) => (panel.querySelector(selector).textContent = text);
  panel.querySelector(".results").hidden = field("share").disabled = errors.length > 0;
  say(".error", errors.join(" "));
  if (errors.length) return say(".caution", "");
  const outcome = byHand === undefined ? choose(asked) : outcomeAt(test.lastWithin(Math.min(byHand, capacity ?? 1)), payoff);
  if (outcome.unmet) cautions.push("No cutoff meets all the limits. This is the nearest.");
  if (byHand !== undefined) cautions.push("This share was picked by eye on the test rows, which flatters it.");
  say(".caution", cautions.join(" "));
  say(".sentence", sentence(outcome, asked));
  const share = (outcome.tp + outcome.fp) / test.total, counts = cells(outcome);
  field("share").value = Math.round(100 * (byHand === undefined ? share : Math.min(byHand, capacity ?? 1)));
  field("share").setAttribute("aria-valuetext", percent(share));
  for (const cell in counts) say(`[data-count=${cell}]`, fixed(counts[cell], 0));
  Object.assign(panel.dataset, { tp: outcome.tp, fp: outcome.fp }, payoff && { gain: outcome.gain });
  const valueAt = (step) => (payoff ? test.gain(step, payoff) / test.total : test.tp[step] / test.positives);
  drawChart(chart, {
    curve: test.steps.map((step) => ({ share: test.acted(step) / test.total, value: valueAt(step) })),
    point: { share, value: payoff ? outcome.gain : outcome.tp / test.positives },
    capacity,
    title: payoff ? `The ${kindOfGain(payoff)} per ${words.row}, against doing nothing` : `Share of ${words.positives} reached`,
    format: payoff ? money : percent,
  });
}

form.addEventListener("input", ({ target }) => update(target.name === "share" ? target.valueAsNumber / 100 : undefined));
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => setTimeout(update));
// A finger that passes over the chart is scrolling, so only its tap counts.
chart.addEventListener("click", (event) => update(shareUnder(chart, event)));
chart.addEventListener("pointermove", (event) => event.buttons && event.pointerType === "mouse" && update(shareUnder(chart, event)));
// On Back, a browser refills the fields after this script has run.
addEventListener("pageshow", () => setTimeout(update));
panel.hidden = false;
update();

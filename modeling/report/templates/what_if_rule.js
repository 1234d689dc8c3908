// The run's rule, on running totals. It mirrors decision/cutoffs.py and decision/limits.py, and tests hold it to them.
const ROUNDING = 1e-12;
const CELLS = { true_positive: "tp", false_positive: "fp", false_negative: "fn", true_negative: "tn" };

// Totals at each of a list of cutoffs, from nobody to everybody.
class Totals {
  constructor(columns) {
    Object.assign(this, columns);
    this.cutoff[0] = Infinity;
    this.steps = this.tp.map((_, step) => step);
    this.last = this.steps.length - 1;
    this.positives = this.tp[this.last];
    this.negatives = this.fp[this.last];
    this.total = this.positives + this.negatives;
  }

  acted(step) {
    return this.tp[step] + this.fp[step];
  }

  stepAt(cutoff) {
    return this.cutoff.findLastIndex((own) => own >= cutoff);
  }

  lastWithin(capacity) {
    return this.steps.findLastIndex((step) => this.acted(step) <= (capacity ?? 1) * this.total * (1 + ROUNDING));
  }

  separation(step) {
    return this.tp[step] / this.positives - this.fp[step] / this.negatives;
  }

  // What all rows earn together.
  earned(step, payoff) {
    const tp = this.tp[step], fp = this.fp[step];
    const counts = { tp, fp, fn: this.positives - tp, tn: this.negatives - fp };
    let total = 0;
    for (const [outcome, cell] of Object.entries(CELLS)) {
      total += payoff[outcome].plus * counts[cell];
      const sums = this.sums[outcome];
      if (sums) total += payoff[outcome].times * (cell === "tp" || cell === "fp" ? sums[step] : sums[this.last] - sums[step]);
    }
    return total;
  }

  gain(step, payoff) {
    return this.earned(step, payoff) - this.earned(0, payoff);
  }

  // Σ weight² × x × y over the rows up to a step, where x and y are each a factor for every term.
  sumOfProducts(step, x, y) {
    const pairs = Object.entries(this.products).flatMap(([a, own]) => Object.entries(own).map(([b, sums]) => [a, b, sums]));
    return pairs.reduce((total, [a, b, sums]) => total + (x[a] ?? 0) * (y[b] ?? 0) * sums[step], 0);
  }

  // The standard error of a mean over independent rows, whose value is `acted` up to a step and `rest` after it.
  errorOfMean(mean, step, acted, rest = {}) {
    const centred = (value) => ({ ...value, tp: (value.tp ?? 0) - mean, fp: (value.fp ?? 0) - mean });
    const squares = (upTo, value) => this.sumOfProducts(upTo, centred(value), centred(value));
    return Math.sqrt(Math.max(squares(step, acted) + squares(this.last, rest) - squares(step, rest), 0)) / this.total;
  }
}

function firstBest(merits) {
  const size = Math.max(0, ...merits.filter(Number.isFinite).map(Math.abs));
  const best = Math.max(...merits);
  return merits.findIndex((merit) => merit >= best - 1e-11 * size);
}

class Limits {
  constructor(table, limits, fewestRows) {
    Object.assign(this, limits, { table, lastStep: table.lastWithin(limits.capacity) });
    // For each step within the capacity, the least share of a limit that it reaches.
    this.met = table.steps.slice(0, this.lastStep + 1).map((step) => {
      const precision = table.rows[step] >= fewestRows ? table.tp[step] / table.acted(step) || 0 : 0;
      const ofPrecision = this.min_precision ? precision / this.min_precision : Infinity;
      const ofRecall = this.min_recall ? table.tp[step] / table.positives / this.min_recall : Infinity;
      return Math.min(ofPrecision, ofRecall) * (1 + ROUNDING);
    });
  }

  allowActingFrom(cutoff) {
    const step = Math.min(this.table.stepAt(cutoff), this.lastStep);
    return step ? this.met[step] >= 1 : !this.min_recall;
  }

  bestStep(meritOf) {
    const merits = this.met.map((_, step) => meritOf(step));
    const free = firstBest(merits);
    if (!this.min_recall && (!this.min_precision || !free)) return { step: free };
    if (!this.met.some((met) => met >= 1)) return { step: this.met.indexOf(Math.max(...this.met)), unmet: true };
    const allowed = (step) => (step ? this.met[step] >= 1 : !this.min_recall);
    return { step: firstBest(merits.map((merit, step) => (allowed(step) ? merit : -Infinity))) };
  }
}

const stakes = (payoff) => ({
  gain: payoff.true_positive.plus - payoff.false_negative.plus,
  loss: payoff.true_negative.plus - payoff.false_positive.plus,
});
const variesByRow = (payoff) => Object.values(payoff).some((amount) => amount.column);

// What acting gains on a row, as a factor for every term.
const gainFactors = (payoff) => ({
  tp: stakes(payoff).gain,
  fp: -stakes(payoff).loss,
  ...Object.fromEntries(Object.entries(CELLS).map(([outcome, cell]) => [outcome, (cell.endsWith("p") ? 1 : -1) * payoff[outcome].times])),
});

// Returns the cutoff, and whether the limits are unmet. `samePayoff` says that the payoffs are still the run's.
// `expected` has the totals that the rows' chances lead one to expect, where `table` has those that came about.
function chooseCutoff(data, table, expected, { payoff, samePayoff, limits: asked }) {
  const limits = new Limits(table, asked, data.fewestRowsForPrecision);
  const at = ({ step, unmet }, everybody = true) => ({
    cutoff: everybody && step === table.last ? Math.min(table.cutoff[step], 0) : table.cutoff[step],
    unmet,
  });
  if (!payoff) {
    if (asked.capacity) {
      const best = limits.bestStep((step) => table.acted(step));
      return best.step === limits.lastStep ? { cutoff: -Infinity, unmet: best.unmet } : at(best);
    }
    const youden = (step) => table.separation(step);
    if (asked.min_precision && asked.min_recall) return at(limits.bestStep(youden));
    if (asked.min_precision) return at(limits.bestStep((step) => table.tp[step]));
    if (asked.min_recall) return at(limits.bestStep((step) => -table.acted(step)));
    return at(limits.bestStep(youden), false);
  }
  let gainAt = (step) => table.gain(step, payoff);
  if (data.byGain) {
    // The rows keep the run's order, so under new payoffs acting is expected to pay up to the peak along it.
    const peak = samePayoff ? table.stepAt(data.anyGain) : firstBest(table.steps.map((step) => expected.gain(step, payoff)));
    const breakEven = peak === table.stepAt(data.anyGain) ? data.anyGain : table.cutoff[peak];
    if (data.line && limits.allowActingFrom(breakEven)) return { cutoff: breakEven };
    if (data.line) gainAt = (step) => expected.gain(step, payoff);
    const gaining = (step) => asked.min_recall || step <= peak;
    return at(limits.bestStep((step) => (gaining(step) ? gainAt(step) : -Infinity)), false);
  }
  const { gain, loss } = stakes(payoff);
  if (data.line && !variesByRow(payoff) && gain > 0 && loss > 0) {
    const breakEven = 1 / (1 + Math.exp((data.line.intercept - Math.log(loss / gain)) / data.line.slope));
    if (limits.allowActingFrom(breakEven)) return { cutoff: breakEven };
    gainAt = (step) => expected.gain(step, payoff);
  }
  return at(limits.bestStep(gainAt));
}

// One campaign's balances, charts and terms.

import { budgetOf, COLOURS, meterParts } from "./budget.js";
import { drawChart } from "./chart.js";
import { byId, element, isolated, pill, swatch, update } from "./dom.js";
import { brief, count, counted, MEASURES, notation, rate, span, time } from "./format.js";
import { growth, moment, perSecond, remember } from "./samples.js";

/** The forecast goes by this many of the latest readings. */
const FORECAST_READINGS = 15;
const REFUSAL_HUES = [20, 70, 315, 240, 200, 280, 105];

/** A reason keeps its colour while the page is open. @type {Map<string, string>} */
const reasonColours = new Map();

/** @param {Campaign} reading */
const grants = (reading) => reading.grants;
/** @param {Campaign} reading */
const refusals = (reading) => Object.values(reading.refusals).reduce((sum, n) => sum + n, 0);

/** @param {Campaign} campaign */
export function showOverview(campaign) {
  const series = remember(campaign);
  update(byId("name"), [isolated(campaign.name)]);
  pill(campaign.state, byId("state"));
  byId("warning").textContent = warning(campaign);
  byId("warning").hidden = !byId("warning").textContent;
  showBalances(campaign, series);
  showBurn(campaign, series);
  showPace(campaign, series);
  showTerms(campaign);
}

/** @param {Campaign} campaign */
function warning(campaign) {
  if (campaign.state === "suspended") {
    return "Redis has lost part of this campaign's history. Reconcile it before you resume it.";
  }
  const isOverdrawn = MEASURES.some((measure) => campaign.overdraft[measure] > 0);
  return isOverdrawn ? "Repairs have taken this campaign past its limits." : "";
}

/** @param {Campaign} campaign @param {Campaign[]} series */
function showBalances(campaign, series) {
  const { measure, limit } = budgetOf(campaign);
  const { write, digits, unit } = notation(campaign, measure);
  const left = campaign.available[measure];
  const ofLimit = limit === undefined ? "" : `of ${write(limit)} ${digits ? "" : unit}`;
  /** @param {(reading: Campaign) => number} total */
  const latest = (total) => perSecond(series.slice(-2), total).map(([, n]) => rate(n))[0] ?? "…";
  /** @param {"spent" | "held"} part */
  const taken = (part) => [write(campaign[part][measure]), counted(campaign[part].orders, "order")];
  update(byId("tiles"), [
    tile("Available", [left === null ? "No limit" : write(left), ofLimit], COLOURS.available),
    tile("Held", taken("held"), COLOURS.held),
    tile("Spent", taken("spent"), COLOURS.spent),
    tile("Grants per second", [latest(grants), `${count(grants(campaign))} in all`]),
    tile("Refusals per second", [latest(refusals), `${count(refusals(campaign))} in all`]),
  ]);
  update(byId("meter"), meterParts(campaign));
  byId("meter").hidden = left === null;
}

/** @param {string} name @param {string[]} values @param {string} [colour] */
function tile(name, [figure, note], colour) {
  return element(
    "div",
    {},
    element("dt", {}, colour ? swatch(colour) : "", name),
    element("dd", { className: "figure" }, figure),
    element("dd", { className: "quiet" }, note),
  );
}

/** @param {Campaign[]} series */
function timeAxis(series) {
  return { from: moment(series[0]), to: moment(series[series.length - 1]) };
}

/** @param {Campaign} campaign @param {Campaign[]} series */
function showBurn(campaign, series) {
  const { measure } = budgetOf(campaign);
  const { write, abbreviate, unit } = notation(campaign, measure);
  const left = campaign.available[measure];
  /** @param {Campaign} reading */
  const used = (reading) => reading.spent[measure] + reading.held[measure];
  /** @type {import("./chart.js").Point[]} */
  const points = series.map((at) => [
    moment(at),
    left === null ? used(at) : (at.available[measure] ?? 0),
  ]);
  byId("burn-title").textContent =
    `${left === null ? "Held and spent" : "Budget left"}, in ${unit}`;
  const axes = { ...timeAxis(series), label: abbreviate };
  drawChart(byId("burn"), [{ colour: COLOURS.available, points }], axes);

  const pace = growth(series.slice(-FORECAST_READINGS)[0], campaign, used);
  let forecast = "The charts begin when this page is opened.";
  if (pace > 0 && left !== null && left > 0 && campaign.state === "open") {
    forecast = `At ${write(Math.round(pace * 60))} a minute, it lasts about ${span(left / pace)}.`;
  }
  byId("forecast").textContent = forecast;
}

/** @param {string} reason */
function colourOf(reason) {
  const hue = REFUSAL_HUES[reasonColours.size % REFUSAL_HUES.length];
  const colour = reasonColours.get(reason) ?? `oklch(68% 0.17 ${hue})`;
  reasonColours.set(reason, colour);
  return colour;
}

/** @param {Campaign} campaign @param {Campaign[]} series */
function showPace(campaign, series) {
  const lines = [
    { name: "granted", colour: "var(--good)", total: grants },
    ...Object.keys(campaign.refusals).map((name) => ({
      name,
      colour: colourOf(name),
      total: (/** @type {Campaign} */ reading) => reading.refusals[name] ?? 0,
    })),
  ].map((line) => ({ ...line, points: perSecond(series, line.total) }));
  const moving = lines.filter(({ points }) => points.some(([, value]) => value > 0));
  drawChart(byId("pace"), moving, { ...timeAxis(series), label: brief });
  const legend = lines.map(({ name, colour, total, points }) => {
    const now = element("b", {}, `${rate(points.at(-1)?.[1] ?? 0)}/s`);
    return element("li", {}, swatch(colour), `${name} `, now, ` · ${count(total(campaign))}`);
  });
  update(byId("reasons"), legend);
}

/** @param {Campaign} campaign */
function showTerms(campaign) {
  const terms = [];
  for (const scope of ["total", "day", "subject", "subject_day", "order"]) {
    for (const measure of MEASURES) {
      const limit = campaign.limits[scope]?.[measure];
      if (limit === undefined) continue;
      const { write } = notation(campaign, measure);
      terms.push([`${scope}.${measure}`, write(limit)]);
      const today = campaign.available_today[measure];
      if (scope === "day" && today !== null) terms.push(["left today", write(today)]);
    }
  }
  if (campaign.starts_at) terms.push(["Starts", time(campaign.starts_at)]);
  if (campaign.ends_at) terms.push(["Ends", time(campaign.ends_at)]);
  terms.push(["Days", `UTC${campaign.day_offset}`], ["Created", time(campaign.created_at)]);
  const rows = terms.flatMap(([name, value]) => [
    element("dt", {}, name),
    element("dd", {}, value),
  ]);
  update(byId("terms"), rows);
}

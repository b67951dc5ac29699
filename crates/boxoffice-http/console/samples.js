// The recent readings of each campaign. Times and counts are Redis's, so the rates that come from
// them are those of the whole deployment.

const KEPT_MS = 10 * 60_000;
/** Readings closer than this would give jumpy rates, so the later one is not kept. */
const CLOSEST_MS = 500;

/** @type {Map<string, Campaign[]>} */
const readings = new Map();

/** @param {Campaign} reading */
export function moment(reading) {
  return Date.parse(reading.now);
}

/** Returns the campaign's readings, oldest first. @param {Campaign} reading */
export function remember(reading) {
  const kept = (readings.get(reading.name) ?? []).filter(
    (old) => old.created_at === reading.created_at && moment(reading) - moment(old) <= KEPT_MS,
  );
  const last = kept.at(-1);
  if (!last || moment(reading) - moment(last) >= CLOSEST_MS) kept.push(reading);
  readings.set(reading.name, kept);
  return kept;
}

/**
 * How fast a total grew between two readings, per second.
 * @param {Campaign} from @param {Campaign} to @param {(reading: Campaign) => number} total
 */
export function growth(from, to, total) {
  const seconds = (moment(to) - moment(from)) / 1000;
  return seconds > 0 ? (total(to) - total(from)) / seconds : 0;
}

/**
 * @param {Campaign[]} series @param {(reading: Campaign) => number} total
 * @returns {import("./chart.js").Point[]}
 */
export function perSecond(series, total) {
  return series.slice(1).map((to, at) => [moment(to), Math.max(0, growth(series[at], to, total))]);
}

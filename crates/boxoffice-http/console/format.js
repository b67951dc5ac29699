// Numbers, money and times as people read them.

/** @type {Measure[]} */
export const MEASURES = ["amount", "units", "orders"];

const CURRENCIES = new Set(Intl.supportedValuesOf("currency"));
const MONEY = /** @type {const} */ ({ style: "currency", currencyDisplay: "narrowSymbol" });
const WHOLE = new Intl.NumberFormat("en");
const BRIEF = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = WHOLE.format;
export const brief = BRIEF.format;

/** @param {number} number @param {string} noun */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} perSecond */
export function rate(perSecond) {
  return count(perSecond < 10 ? Math.round(perSecond * 10) / 10 : Math.round(perSecond));
}

/** @param {string | number} moment */
export function time(moment) {
  return new Date(moment).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });
}

/** @param {number} moment */
export function clock(moment) {
  return new Date(moment).toLocaleTimeString("en-GB");
}

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 90) return counted(Math.ceil(seconds), "second");
  if (seconds < 90 * 60) return counted(Math.round(seconds / 60), "minute");
  if (seconds < 48 * 3600) return counted(Math.round(seconds / 3600), "hour");
  return counted(Math.round(seconds / 86_400), "day");
}

/**
 * How a campaign's quantities of one measure are written and read. Money in a known currency has
 * its decimal point, which is moved in text, because a division could be inexact.
 * @param {Campaign} campaign
 * @param {Measure} measure
 */
export function notation({ currency }, measure) {
  const isMoney = measure === "amount" && currency !== undefined && CURRENCIES.has(currency);
  const style = isMoney ? new Intl.NumberFormat("en", { ...MONEY, currency }) : WHOLE;
  const digits = isMoney ? (style.resolvedOptions().maximumFractionDigits ?? 0) : 0;
  return {
    digits,
    unit: measure === "amount" ? (currency ?? "minor units") : measure,
    /** @param {number} minor */
    write: (minor) => style.format(/** @type {`${number}`} */ (`${minor}e-${digits}`)),
    /** @param {number} minor */
    abbreviate: (minor) => brief(minor / 10 ** digits),
    /** NaN unless it is a whole number of minor units. @param {string} text */
    read(text) {
      const [, whole, fraction = ""] = /^([+-]?\d+)(?:\.(\d+))?$/.exec(text.trim()) ?? [];
      const minor = Number(`${whole}${fraction.padEnd(digits, "0")}`);
      return fraction.length <= digits && Number.isSafeInteger(minor) ? minor : Number.NaN;
    },
  };
}

// A campaign's budget: the total limit that the page is about.

import { element } from "./dom.js";
import { MEASURES } from "./format.js";

export const COLOURS = { available: "var(--accent)", held: "var(--warn)", spent: "var(--line)" };

/** The first measure with a total limit, or else money with no limit. @param {Campaign} campaign */
export function budgetOf(campaign) {
  const measure = MEASURES.find((each) => campaign.available[each] !== null) ?? "amount";
  return { measure, limit: campaign.limits.total?.[measure] };
}

/** The parts of a bar that empties as the budget is spent. @param {Campaign} campaign */
export function meterParts(campaign) {
  const { measure, limit } = budgetOf(campaign);
  return /** @type {const} */ (["available", "held"]).map((part) => {
    const node = element("span");
    const share = limit ? Math.max(0, campaign[part][measure] ?? 0) / limit : 0;
    Object.assign(node.style, { color: COLOURS[part], width: `${100 * share}%` });
    return node;
  });
}

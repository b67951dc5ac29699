// The list of campaigns.

import { meterParts } from "./budget.js";
import { byId, control, element, isolated, pill, update } from "./dom.js";

const MOST_SHOWN = 200;

/** @param {string} name */
export function linkTo(name) {
  return `#${new URLSearchParams({ campaign: name })}`;
}

/** The campaign that the address names. */
export function linked() {
  return new URLSearchParams(location.hash.slice(1)).get("campaign");
}

/** @param {Campaign[]} campaigns */
export function showList(campaigns) {
  const wanted = control("filter").value.toLowerCase();
  const matches = campaigns.filter(({ name }) => name.toLowerCase().includes(wanted));
  const more = matches.length - MOST_SHOWN;
  update(byId("campaigns"), [
    ...matches.slice(0, MOST_SHOWN).map(item),
    ...(more > 0 ? [element("p", { className: "quiet" }, `Search to find ${more} more.`)] : []),
  ]);
}

/** @param {Campaign} campaign */
function item(campaign) {
  const { name, state } = campaign;
  const link = { href: linkTo(name), title: name, ariaCurrent: `${name === linked()}` };
  const meter = element("div", { className: "meter" }, ...meterParts(campaign));
  return element("a", link, isolated(name), pill(state), meter);
}

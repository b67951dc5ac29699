// Looks up an order's history, or a subject's orders.

import { call, campaignPath, explain } from "./api.js";
import { byId, control, element, isolated, pill, table } from "./dom.js";
import { count, counted, notation, time } from "./format.js";

/** Counts look-ups, so that a slow answer cannot replace a later one. */
let latest = 0;

export function clearLookUp() {
  latest += 1;
  byId("found").replaceChildren();
}

/** Looks up what the form names. @param {Campaign} campaign @param {string} [from] */
export async function lookUp(campaign, from) {
  const mine = ++latest;
  const id = control("wanted").value;
  const isOrder = control("kind").value === "order";
  const found = await (isOrder ? order(campaign, id) : subject(campaign, id, from)).catch(
    (error) => [element("p", { className: "error" }, explain(error))],
  );
  if (mine === latest) byId("found").replaceChildren(...found);
}

/**
 * @param {Campaign} campaign @param {"order" | "subject"} kind @param {string} id
 * @param {{ text?: string, from?: string }} [page]
 */
function link(campaign, kind, id, { text = id, from } = {}) {
  const onclick = () => {
    control("kind").value = kind;
    control("wanted").value = id;
    lookUp(campaign, from);
  };
  return element("button", { type: "button", className: "link", onclick }, isolated(text));
}

/** @param {string} id @param {import("./dom.js").Child[]} rest */
function heading(id, ...rest) {
  return element("p", { className: "row" }, element("b", {}, isolated(id)), ...rest);
}

/** @param {Campaign} campaign @param {string} id */
async function order(campaign, id) {
  /** @type {Order & { entries: Entry[] }} */
  const found = await call("GET", campaignPath(campaign.name, "orders", id, "history"));
  const { write } = notation(campaign, "amount");
  const customer =
    found.subject === undefined ? [] : ["for", link(campaign, "subject", found.subject)];
  const hold = found.expires_at ? element("span", {}, `held until ${time(found.expires_at)}`) : "";
  const steps = found.entries.map((entry) => [
    time(entry.time),
    entry.kind,
    write(entry.amount),
    count(entry.units),
    `${entry.seq}`,
  ]);
  return [
    heading(id, pill(found.state), ...customer, hold),
    table(["Time", "Step", "Amount", "Units", "Entry"], steps),
  ];
}

/** @param {Campaign} campaign @param {string} id @param {string} [from] */
async function subject(campaign, id, from) {
  const query = from === undefined ? "" : `?${new URLSearchParams({ from })}`;
  /** @type {Subject} */
  const { used, orders, next } = await call(
    "GET",
    campaignPath(campaign.name, "subjects", id) + query,
  );
  const { write } = notation(campaign, "amount");
  const usage = `has ${write(used.amount)} and ${counted(used.units, "unit")}, in ${counted(used.orders, "order")}`;
  const rows = orders.map((each) => [
    link(campaign, "order", each.order),
    pill(each.state),
    write(each.amount) + (each.refunded_amount ? ` − ${write(each.refunded_amount)}` : ""),
    count(each.units),
    time(each.charged_at),
  ]);
  return [
    heading(id, element("span", { className: "quiet" }, usage)),
    ...(rows.length > 0 ? [table(["Order", "State", "Amount", "Units", "Charged"], rows)] : []),
    ...(next === undefined
      ? []
      : [link(campaign, "subject", id, { text: "Older orders", from: next })]),
  ];
}

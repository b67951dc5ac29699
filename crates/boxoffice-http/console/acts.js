// Pause, resume and top-up, each behind a dialog that says what it will do.

import { call, campaignPath, explain, Problem } from "./api.js";
import { byId, control, element, isolated } from "./dom.js";
import { count, MEASURES, notation } from "./format.js";

/**
 * @typedef {object} Act
 * @property {string} verb
 * @property {HTMLElement[]} [fields]
 * @property {() => { effect: string, isReady: boolean }} preview
 * @property {(reason: string) => Promise<Campaign>} send
 */

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

/** The ids of top-ups that may have been applied, so that a second try cannot add twice.
 * @type {Map<string, string>} */
const unsettled = new Map();

/** @param {Campaign} campaign @param {boolean} isAdmin */
export function showActs({ state, limits }, isAdmin) {
  const isStopped = state === "paused" || state === "suspended";
  byId("pause").hidden = isStopped;
  byId("resume").hidden = !isStopped;
  for (const id of ["pause", "resume", "top-up"]) {
    control(id).disabled = !isAdmin || state === "closed" || (id === "top-up" && !limits.total);
    control(id).title = isAdmin ? "" : "This needs a token with the role admin.";
  }
}

/** @param {Campaign} campaign @returns {Act} */
export function pause({ name }) {
  const effect =
    "Every node will refuse new orders. Confirmations, cancellations and refunds go on.";
  return {
    verb: "Pause",
    preview: () => ({ effect, isReady: true }),
    send: (reason) => call("POST", campaignPath(name, "pause"), { reason }),
  };
}

/** @param {Campaign} campaign @returns {Act} */
export function resume({ name, state }) {
  const risk = state === "suspended" ? " Unless it has been reconciled, it can overspend." : "";
  return {
    verb: "Resume",
    preview: () => ({ effect: `Every node will grant new orders again.${risk}`, isReady: true }),
    send: (reason) => call("POST", campaignPath(name, "resume"), { reason }),
  };
}

/** @param {Campaign} campaign @returns {Act} */
export function topUp(campaign) {
  const limits = MEASURES.flatMap((measure) => {
    const limit = campaign.limits.total?.[measure];
    if (limit === undefined) return [];
    const { read, write, unit, digits } = notation(campaign, measure);
    const input = element("input", { name: measure, placeholder: "0" });
    const field = element("label", {}, `Add to total.${measure}, in ${unit}`, input);
    const change = () => read(input.value || "0");
    const describe = () => {
      const exact = digits > 0 ? ` (by ${count(change())} minor units)` : "";
      return `total.${measure} goes from ${write(limit)} to ${write(limit + change())}${exact}.`;
    };
    return [{ measure, field, change, describe }];
  });
  return {
    verb: "Top up",
    fields: limits.map(({ field }) => field),
    preview() {
      const changed = limits.filter(({ change }) => change() !== 0);
      const isReady = changed.length > 0 && !changed.some(({ change }) => Number.isNaN(change()));
      const hint = "Enter a number, without separators. A negative one lowers the limit.";
      return { effect: isReady ? changed.map((each) => each.describe()).join(" ") : hint, isReady };
    },
    async send(reason) {
      const changes = Object.fromEntries(limits.map(({ measure, change }) => [measure, change()]));
      const key = JSON.stringify([campaign.name, changes]);
      const id = unsettled.get(key) ?? `console-${crypto.getRandomValues(new BigUint64Array(1))}`;
      unsettled.set(key, id);
      const path = campaignPath(campaign.name, "top-ups", id);
      const applied = await call("PUT", path, { ...changes, reason });
      unsettled.delete(key);
      return applied;
    },
  };
}

/** @param {Act} act @param {string} name @param {() => void} onDone */
export function askToConfirm(act, name, onDone) {
  let isSending = false;
  const refresh = () => {
    const { effect, isReady } = act.preview();
    byId("effect").textContent = effect;
    control("confirm").disabled = isSending || !isReady;
    control("dismiss").disabled = isSending;
  };
  byId("dialog-title").replaceChildren(`${act.verb} `, isolated(name), "?");
  byId("fields").replaceChildren(...(act.fields ?? []));
  byId("confirm").textContent = act.verb;
  byId("act-error").textContent = "";
  control("reason").value = "";
  byId("dismiss").onclick = () => dialog.close();
  dialog.oncancel = () => !isSending;
  byId("act").oninput = refresh;
  byId("act").onsubmit = async (event) => {
    event.preventDefault();
    isSending = true;
    refresh();
    try {
      await act.send(control("reason").value);
      dialog.close();
      onDone();
    } catch (error) {
      const isUnknown = error instanceof Problem && [0, 504].includes(error.status);
      const advice = isUnknown ? " It may have been done. Confirming again is safe." : "";
      byId("act-error").textContent = explain(error) + advice;
    }
    isSending = false;
    refresh();
  };
  refresh();
  dialog.showModal();
}

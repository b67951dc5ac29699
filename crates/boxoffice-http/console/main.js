// The console: signs in, keeps the campaigns fresh, and joins the parts of the page.

import { askToConfirm, pause, resume, showActs, topUp } from "./acts.js";
import { call, campaignPath, explain, Problem, token } from "./api.js";
import { byId, control, onSubmit } from "./dom.js";
import { clearLookUp, lookUp } from "./lookup.js";
import { showOverview } from "./overview.js";
import { linked, linkTo, showList } from "./sidebar.js";

const READING_MS = 1000;
const LISTING_MS = 5000;
/** A listing walks all of Redis's keys, so the next waits this many times as long as it took. */
const LISTING_REST = 50;

/** @type {{ name: string, role: string } | undefined} */
let caller;
/** @type {Campaign[]} */
let campaigns = [];
/** @type {Campaign | undefined} */
let shown;
let nextListing = 0;

/** @param {"sign-in" | "empty" | "campaign" | "nothing"} view */
function showView(view) {
  for (const id of ["sign-in", "empty", "campaign"]) byId(id).hidden = id !== view;
}

/** @param {string} text */
function showTrouble(text) {
  byId("trouble").textContent = text;
  byId("trouble").hidden = !text;
  document.body.classList.toggle("stale", Boolean(text));
}

/** @param {unknown} error */
function report(error) {
  const status = error instanceof Problem ? error.status : 0;
  if (status === 401) {
    if (token.get()) byId("sign-in-error").textContent = "The service does not know that token.";
    signOut();
  } else if (status === 404) {
    showView("nothing");
    showTrouble(explain(error));
  } else {
    showTrouble(`${explain(error)} The figures are not up to date.`);
  }
}

function signOut() {
  token.forget();
  [caller, shown, campaigns, nextListing] = [undefined, undefined, [], 0];
  byId("caller").textContent = "";
  byId("sign-out").hidden = true;
  showList(campaigns);
  clearLookUp();
  showTrouble("");
  showView("sign-in");
}

async function identify() {
  caller = await call("GET", "caller");
  byId("caller").textContent = token.get() ? `${caller?.name} · ${caller?.role}` : "";
  byId("sign-out").hidden = !token.get();
}

async function list() {
  const started = performance.now();
  const listing = await call("GET", "campaigns");
  nextListing = started + Math.max(LISTING_MS, LISTING_REST * (performance.now() - started));
  if (!caller) return;
  campaigns = listing.campaigns;
  showList(campaigns);
  if (linked() !== null) return;
  showTrouble("");
  const first = campaigns.find(({ state }) => state === "open") ?? campaigns[0];
  if (first) location.replace(linkTo(first.name));
  else showView("empty");
}

async function read() {
  const name = linked();
  if (name === null) return;
  /** @type {Campaign} */
  const campaign = await call("GET", campaignPath(name));
  const isOvertaken = shown?.name === name && Date.parse(shown.now) > Date.parse(campaign.now);
  if (!caller || name !== linked() || isOvertaken) return;
  shown = campaign;
  campaigns = campaigns.map((other) => (other.name === name ? campaign : other));
  document.title = `${name} · boxoffice`;
  showTrouble("");
  showView("campaign");
  showList(campaigns);
  showOverview(campaign);
  showActs(campaign, caller.role === "admin");
}

/** @param {() => Promise<void>} step */
async function repeat(step) {
  for (;;) {
    await step().catch(report);
    await new Promise((resolve) => setTimeout(resolve, READING_MS));
  }
}

const readNow = () => read().catch(report);

for (const [id, act] of Object.entries({ pause, resume, "top-up": topUp })) {
  byId(id).onclick = () => shown && askToConfirm(act(shown), shown.name, readNow);
}
onSubmit("look-up", () => shown && lookUp(shown));
onSubmit("sign-in", () => {
  token.set(control("token").value.trim());
  control("token").value = byId("sign-in-error").textContent = "";
  identify().then(list).then(read).catch(report);
});
byId("sign-out").onclick = signOut;
byId("filter").oninput = () => showList(campaigns);
addEventListener("hashchange", () => {
  if (!caller) return;
  // Nothing may act on the last campaign while the next is being read.
  shown = undefined;
  showView("nothing");
  clearLookUp();
  readNow();
});

await identify().catch(report);
repeat(async () => {
  if (caller) await read();
});
repeat(async () => {
  if (!caller && byId("sign-in").hidden) await identify();
  if (caller && !document.hidden && performance.now() >= nextListing) await list();
});

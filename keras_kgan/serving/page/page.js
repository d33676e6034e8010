// The page's controls. All that they hold is kept in the address.

import { element } from "./elements.js";

const part = (id) => document.getElementById(id);
const FIELDS = ["first", "from", "to", "slider", "count", "truncation"];
const EMPTY = "(empty)";
const NO_ANSWER = "The server does not answer. Is kgan serve still running?";
const KINDS_OF_FILE = { ".csv": "CSV", ".xlsx": "Excel", ".npy": "NumPy", ".png": "PNG" };
const faults = new Map();
let model, followed, view, samples, nextEnd = "from", unanswered = 0;

// Seeds are BigInts, since a JavaScript number cannot hold every int64.
function seedIn(id) {
  const text = part(id).value.trim();
  if (!/^-?\d+$/.test(text) || BigInt.asIntN(64, BigInt(text)) !== BigInt(text)) {
    throw new Error(`A seed is a whole number of up to 64 bits, not "${text}".`);
  }
  return BigInt(text);
}

// What each filled control asks for: a value, a comparison such as ">5", or a range from "5..9".
function conditions() {
  const asked = ({ value, placeholder, dataset }) => {
    if (dataset.missing && value.trim() === EMPTY) return "";
    if (!placeholder) return value;
    // Dates have dashes of their own, so only a column of numbers takes "5-9".
    const dashed = dataset.dashes && value.match(/^\s*([^-–]*\d[^-–eE]*)[-–](.*\d.*)$/);
    const ends = (dashed?.slice(1) ?? value.split("..")).map((end) => end.trim() || null);
    return ends.length === 2 ? ends : value.trim().replace(/^=+/, "").replace("≥", ">=").replace("≤", "<=");
  };
  const fields = [...part("where").querySelectorAll("[name]")];
  return fields.filter(({ value, placeholder }) => (placeholder ? value.trim() : value)).map((field) => [field.name, asked(field)]);
}

function remember() {
  const state = new URLSearchParams(FIELDS.map((id) => [id, part(id).value]));
  for (const { name, value } of part("where").querySelectorAll("[name]")) {
    if (value) state.append(`where.${name}`, value);
  }
  history.replaceState(null, "", `#${state}`);
}

async function ask(path, query = {}) {
  const address = new URLSearchParams(query);
  let isSlow = false;
  const timer = setTimeout(() => {
    isSlow = true;
    part("waiting").hidden = !++unanswered;
  }, 700);
  let response;
  try {
    response = await fetch(`page/${path}?${address}`, { cache: "no-store" });
  } catch {
    throw new Error(NO_ANSWER);
  } finally {
    clearTimeout(timer);
    if (isSlow) part("waiting").hidden = !--unanswered;
  }
  if (response.status === 409) follow();
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

function showFaults() {
  const messages = [...new Set(faults.values())];
  Object.assign(part("error"), { textContent: messages.join(" "), hidden: !messages.length });
}

// An action runs once at a time, and once more if it was asked for meanwhile. It shows its errors.
function action(work) {
  let running, isStale;
  async function untilFresh() {
    while (isStale) {
      isStale = false;
      await work().then(() => faults.delete(work), (error) => faults.set(work, error.message));
      showFaults();
    }
    running = null;
  }
  return () => {
    isStale = true;
    return (running ??= untilFresh());
  };
}

const given = () => JSON.stringify(Object.fromEntries(conditions()));

const truncation = () => (model.can_truncate ? Number(part("truncation").value) : 1);

// What every request for samples says.
const common = () => ({ version: model.version, given: given(), truncation: truncation() });

function shown() {
  const first = seedIn("first"), length = Math.min(view.count, model.most_rows);
  return Array.from({ length }, (_, i) => BigInt.asIntN(64, first + BigInt(i)));
}

function curlLine(seeds, where) {
  const isTruncated = truncation() !== 1, signature = view.signature(where, isTruncated);
  const others = isTruncated ? [`"truncation": ${truncation()}`] : [];
  if (where || (isTruncated && model.controls.length)) others.push(`"where": ${JSON.stringify(where)}`);
  const rows = seeds.map((seed) => (others.length ? `{"seeds": ${seed}, ${others.join(", ")}}` : seed));
  const body = `{${signature ? `"signature_name": "${signature}", ` : ""}"instances": [${rows.join(", ")}]}`;
  const url = new URL(`v1/models/${encodeURIComponent(model.name)}/versions/${model.version}:predict`, location.href);
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  return `curl ${/^[\w:/.%-]+$/.test(url) ? url : quoted(url.href)} -d ${quoted(body)}`;
}

function useAsEnd(seed) {
  part(nextEnd).value = seed;
  part("slider").value = Number(nextEnd === "to");
  nextEnd = nextEnd === "from" ? "to" : "from";
  remember();
  showBetween();
}

const showBetween = action(async () => {
  if (!samples) return;
  for (const button of part("samples").querySelectorAll("button")) {
    button.ariaPressed = ["from", "to"].some((id) => part(id).value.trim() === button.value);
  }
  const { version } = model;
  const query = { ...common(), from: seedIn("from"), to: seedIn("to"), at: part("slider").value };
  const sample = await (await ask("between.json", query)).json();
  if (version === model.version && samples) part("between").replaceChildren(view.drawOne(sample, samples));
});

const showSamples = action(() =>
  fetchSamples().catch((error) => {
    // Samples of an earlier request would pass for the answer to this one.
    samples = null;
    for (const id of ["samples", "between", "curl", "about"]) part(id).replaceChildren();
    throw error;
  }));

async function fetchSamples() {
  const { name, version } = model, seeds = shown(), query = common();
  part("truncation-value").value = truncation();
  const answer = await (await ask("samples.json", { ...query, first: seeds[0], count: seeds.length })).json();
  const line = curlLine(seeds, await (await ask("where.json", query)).json());
  if (version !== model.version) return;
  samples = answer;
  document.title = part("name").textContent = name;
  part("about").textContent = `version ${version}, seeds ${seeds[0]} to ${seeds.at(-1)}`;
  part("samples").replaceChildren(view.draw(samples, seeds, useAsEnd));
  part("curl").textContent = line;
  showBetween();
}

function control({ name, choices, hint, missing, is_number }, state) {
  const more = missing && !choices?.includes(EMPTY) ? [EMPTY] : [];
  const options = choices && ["", ...choices, ...more].map((value) => element("option", { value, textContent: value || "any" }));
  const title = `A value, a comparison such as ${hint}, or a range as LOW..HIGH${missing ? `. ${EMPTY} asks for no value` : ""}`;
  const field = options ? element("select", { name }, options) : element("input", { name, placeholder: hint, title });
  if (more.length) field.dataset.missing = true;
  if (is_number) field.dataset.dashes = true;
  field.value = state.get(`where.${name}`) ?? "";
  return element("label", {}, [`${name} `, field]);
}

const follow = action(async () => {
  const served = await (await ask("model.json")).json();
  const unanswered = [...faults].filter(([, message]) => message === NO_ANSWER);
  for (const [work] of unanswered) faults.delete(work);
  if (JSON.stringify(served) === followed) {
    if (unanswered.length) showSamples();
    return;
  }
  const { default: newView } = await import(`./view.js?kind=${encodeURIComponent(served.kind)}`);
  // The address is read after the last wait, since it may change meanwhile.
  const state = new URLSearchParams(location.hash.slice(1));
  [model, followed, view, samples] = [served, JSON.stringify(served), newView(), null];
  for (const id of ["samples", "between", "curl", "about"]) part(id).replaceChildren();
  Object.assign(part("privacy"), { textContent: model.privacy ?? "", hidden: !model.privacy });
  part("count").value ||= view.count;
  part("where").replaceChildren(...model.controls.map((each) => control(each, state)));
  part("suffix").replaceChildren(...model.suffixes.map((value) => element("option", { value, textContent: KINDS_OF_FILE[value] ?? value })));
  part("suffix").hidden = model.suffixes.length < 2;
  part("download-parents").hidden = !model.has_parents;
  part("truncating").hidden = !model.can_truncate;
  part("asking").hidden = !model.controls.length;
  part("asking").open ||= model.controls.length < 4 || conditions().length > 0;
  showSamples();
});

async function save(ofParents) {
  const suffix = part("suffix").value, first = seedIn("first"), table = ofParents ? { parents: 1 } : {};
  const response = await ask("download", { ...common(), ...table, suffix, first, count: part("count").value.trim() });
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: `${model.name}-${first}${ofParents ? "-parents" : ""}${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const saves = { download: () => save(false), "download-parents": () => save(true) };

async function copy() {
  await navigator.clipboard.writeText(part("curl").textContent);
  part("copy").textContent = "Copied";
  setTimeout(() => (part("copy").textContent = "Copy"), 2000);
}

function recall() {
  const kept = new URLSearchParams(location.hash.slice(1));
  for (const id of FIELDS) part(id).value = kept.get(id) ?? part(id).defaultValue;
  followed = null;
  follow();
}

window.onhashchange = recall;
document.onchange = remember;
// A failed download is not tried again by itself, so its message goes with the user's next step.
for (const event of ["input", "click"]) document.addEventListener(event, () => Object.values(saves).filter((work) => faults.delete(work)).length && showFaults());
part("first").onchange = part("truncation").oninput = part("where").onchange = showSamples;
part("new").onclick = () => {
  part("first").value = Math.floor(Math.random() * 1e9);
  remember();
  showSamples();
};
part("slider").oninput = part("from").onchange = part("to").onchange = showBetween;
part("copy").onclick = action(copy);
for (const [id, work] of Object.entries(saves)) part(id).onclick = action(work);
recall();
setInterval(follow, 1500);

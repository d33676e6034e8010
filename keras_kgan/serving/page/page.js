// The page's controls. It uses the same predict route as any client.

import { views } from "./views.js";

const part = (id) => document.getElementById(id);
let model, view, url;
let samples = [];

// Seeds are BigInts, since a JavaScript number cannot hold every int64.
function seedIn(id) {
  const text = part(id).value.trim();
  if (!/^-?\d+$/.test(text) || BigInt.asIntN(64, BigInt(text)) !== BigInt(text)) {
    throw new Error(`A seed is a whole number of up to 64 bits, not "${text}".`);
  }
  return BigInt(text);
}

function request(signature, rows) {
  return `{${signature ? `"signature_name": "${signature}", ` : ""}"instances": [${rows.join(", ")}]}`;
}

async function predict(body) {
  const response = await fetch(url, { method: "POST", body });
  // TF Serving writes a missing number as NaN, which is not JSON.
  const text = (await response.text()).replace(/"(?:[^"\\]|\\.)*"|NaN/g, (found) =>
    found === "NaN" ? "null" : found);
  const answer = JSON.parse(text);
  if (!response.ok) throw new Error(answer.error);
  return answer.predictions;
}

// An action that shows its errors, and can tell when a later call has overtaken it.
function action(work) {
  let calls = 0;
  return async () => {
    const call = ++calls;
    try {
      await work(() => call === calls);
      part("error").hidden = true;
    } catch (error) {
      Object.assign(part("error"), { textContent: error.message, hidden: false });
    }
  };
}

const showBetween = action(async (isLatest) => {
  const [from, to] = await predict(request("latents", [seedIn("from"), seedIn("to")]));
  // On a quarter circle the noise keeps its usual size; on a straight line it would shrink.
  const angle = (part("slider").valueAsNumber * Math.PI) / 2;
  const latent = from.map((value, i) => value * Math.cos(angle) + to[i] * Math.sin(angle));
  const [sample] = await predict(request(view.fromLatents, [JSON.stringify(latent)]));
  if (isLatest()) part("between").replaceChildren(view.drawOne(sample, samples));
});

const showSamples = action(async (isLatest) => {
  const first = seedIn("first");
  model = await (await fetch("page/model.json")).json();
  view = views[model.kind](model);
  url = new URL(`v1/models/${model.name}:predict`, location.href).href;
  const length = Math.min(view.count, model.most_rows);
  const seeds = Array.from({ length }, (_, i) => BigInt.asIntN(64, first + BigInt(i)));
  const body = request(view.fromSeeds, seeds);
  const answer = await predict(body);
  if (!isLatest()) return;
  samples = answer;
  document.title = part("name").textContent = model.name;
  part("about").textContent = `version ${model.version}, seeds ${seeds[0]} to ${seeds.at(-1)}`;
  part("samples").replaceChildren(view.draw(samples, seeds));
  part("curl").textContent = `curl ${url} -d '${body}'`;
  showBetween();
});

part("first").onchange = showSamples;
part("new").onclick = () => {
  part("first").value = Math.floor(Math.random() * 1e9);
  showSamples();
};
part("slider").oninput = part("from").onchange = part("to").onchange = showBetween;
part("copy").onclick = action(() => navigator.clipboard.writeText(part("curl").textContent));
part("download").onclick = action(async () => {
  const href = URL.createObjectURL(await view.file(samples));
  const download = `${model.name}-${part("first").value.trim()}.${view.suffix}`;
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
});
showSamples();

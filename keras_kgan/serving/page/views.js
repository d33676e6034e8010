// How each kind of sample is asked for, drawn and downloaded. A model's text is only ever set as
// text, never as markup.

function element(tag, properties = {}, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function table(header, rows) {
  const line = (tag, cells) =>
    element("tr", {}, cells.map((cell) => element(tag, { textContent: cell })));
  return element("table", {}, [line("th", header), ...rows.map((row) => line("td", row))]);
}

function csv(header, rows) {
  const field = (cell) => {
    // A spreadsheet would run such text as a formula.
    const risky = typeof cell === "string" && /^(?![-+]?[\d.,]*$)[-+=@\t\r]/.test(cell);
    const text = `${risky ? "'" : ""}${cell ?? ""}`;
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const lines = [header, ...rows].map((row) => `${row.map(field).join(",")}\n`);
  return new Blob(["\ufeff", ...lines], { type: "text/csv" });
}

const picture = ({ b64 }, alt) =>
  element("img", { src: `data:image/png;base64,${b64}`, alt, title: alt });

const images = () => ({
  count: 60,
  suffix: "png",
  fromSeeds: "png",
  fromLatents: "png_from_latents",
  draw: (samples, seeds) =>
    element("div", { className: "gallery" }, samples.map((s, i) => picture(s, `seed ${seeds[i]}`))),
  drawOne: (sample) => element("div", { className: "gallery" }, [picture(sample, "in between")]),
  async file(samples) {
    const pictures = samples.map((sample) => picture(sample, ""));
    await Promise.all(pictures.map((each) => each.decode()));
    const [{ naturalWidth: width, naturalHeight: height }] = pictures;
    const size = { width: 10 * width, height: Math.ceil(pictures.length / 10) * height };
    const sheet = element("canvas", size);
    pictures.forEach((each, i) =>
      sheet.getContext("2d").drawImage(each, (i % 10) * width, Math.floor(i / 10) * height));
    return new Promise((resolve) => sheet.toBlob(resolve));
  },
});

function scatter(samples, side, marked) {
  // One column is drawn against the row's number.
  const points = samples.map((sample, row) => [...[sample].flat(Infinity), row]);
  const canvas = element("canvas", { width: side, height: side, ariaLabel: "Scatter plot" });
  const pen = canvas.getContext("2d");
  const margin = 48;
  const [across, up] = [0, 1].map((axis) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return { low, high, place: (v) => margin + ((v - low) / (high - low || 1)) * (side - margin - 24) };
  });
  const dot = ([x, y], radius) => {
    pen.beginPath();
    pen.arc(across.place(x), side - up.place(y), radius, 0, 2 * Math.PI);
    pen.fill();
  };
  pen.fillStyle = "#888";
  pen.textAlign = "center";
  for (const end of ["low", "high"]) {
    pen.fillText(across[end].toPrecision(3), across.place(across[end]), side - margin + 22);
    pen.fillText(up[end].toPrecision(3), 20, side - up.place(up[end]) + 3);
  }
  pen.fillStyle = marked ? "#8886" : "#2b7bbaaa";
  points.forEach((point) => dot(point, 1.6));
  pen.fillStyle = "#d33";
  if (marked) dot([...[marked].flat(Infinity), points.length / 2], 5);
  return canvas;
}

const points = () => ({
  count: 2000,
  suffix: "csv",
  fromLatents: "from_latents",
  draw: (samples) => scatter(samples, 520),
  drawOne: (sample, samples) => scatter(samples, 300, sample),
  file(samples) {
    const rows = samples.map((sample) => [sample].flat(Infinity));
    return csv(rows[0].map((_, i) => `x${i}`), rows);
  },
});

function rows({ outputs }) {
  const header = outputs.map(({ column }) => String(column));
  // A lone output comes without its name.
  const cells = (sample) => outputs.map(({ name }) => (outputs.length > 1 ? sample[name] : sample));
  return {
    count: 15,
    suffix: "csv",
    fromLatents: "from_latents",
    draw: (samples) => table(header, samples.map(cells)),
    drawOne: (sample) => table(header, [cells(sample)]),
    file: (samples) => csv(header, samples.map(cells)),
  };
}

export const views = { images, points, table: rows };

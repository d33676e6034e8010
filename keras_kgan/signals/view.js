// Signals on the page: a strip for each channel, on one scale in all the samples.

import { element } from "./elements.js";

const WIDTH = 280, STRIP = 56, MARGIN = 14;

function rangesOf(samples) {
  return samples[0].lines.map((_, channel) => {
    const values = samples.flatMap(({ lines }) => lines[channel]);
    return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  });
}

function plot({ names, lines }, ranges) {
  const canvas = element("canvas", { width: WIDTH, height: STRIP * lines.length, role: "img", ariaLabel: "Line plot" });
  const pen = canvas.getContext("2d"), short = (value) => Number(value.toPrecision(3));
  [pen.strokeStyle, pen.fillStyle] = ["#2b7bba", "#888"];
  lines.forEach((line, channel) => {
    const [low, high] = ranges[channel], bottom = STRIP * (channel + 1) - 2;
    pen.fillText(`${names[channel]}: ${short(low)} to ${short(high)}`, 2, STRIP * channel + 10);
    pen.beginPath();
    line.forEach((value, step) =>
      pen.lineTo((step / (line.length - 1)) * WIDTH, bottom - ((value - low) / (high - low || 1)) * (STRIP - MARGIN - 2)));
    pen.stroke();
  });
  return canvas;
}

export default () => ({
  count: 6,
  signature: (where) => where && "where",
  draw(samples, seeds, choose) {
    const ranges = rangesOf(samples);
    return element("div", { className: "plots" }, samples.map((sample, i) =>
      element("button", { value: seeds[i], title: `Use seed ${seeds[i]} as an end of the slider`, onclick: () => choose(seeds[i]) }, [
        plot(sample, ranges),
      ])));
  },
  drawOne: ([sample], samples) => plot(sample, rangesOf([sample, ...samples])),
});

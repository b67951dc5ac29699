// A chart of lines over time.

import { clock } from "./format.js";

/** @typedef {[time: number, value: number]} Point */
/** @typedef {{ colour: string, points: Point[] }} Line */

const MARGIN = { left: 42, top: 6, bottom: 20 };
const SHORTEST_SPAN_MS = 30_000;
const TICKS_MS = [10, 15, 30, 60, 120, 300, 600].map((seconds) => seconds * 1000);
const TICK_WIDTH = 90;
const ROWS = 4;

/** @param {string} tag @param {Record<string, string | number>} attributes @param {string} [text] */
function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, `${value}`);
  node.textContent = text;
  return node;
}

/** The least round step of which `ROWS` reach the highest value. @param {number} highest */
function rowStep(highest) {
  const least = Math.max(1, highest / ROWS);
  const power = 10 ** Math.floor(Math.log10(least));
  const steps = [1, 2, 2.5, 5].map((factor) => factor * power).filter(Number.isInteger);
  return steps.find((step) => step >= least) ?? 10 * power;
}

/**
 * @param {HTMLElement} svg
 * @param {Line[]} lines
 * @param {{ from: number, to: number, label: (value: number) => string }} axes
 */
export function drawChart(svg, lines, { from, to, label }) {
  const { width, height } = svg.getBoundingClientRect();
  const start = Math.min(from, to - SHORTEST_SPAN_MS);
  const highest = Math.max(0, ...lines.flatMap((line) => line.points.map(([, value]) => value)));
  const step = rowStep(highest);
  const rows = Math.max(1, Math.ceil(highest / step));
  const floor = height - MARGIN.bottom;
  /** @param {number} time */
  const x = (time) => MARGIN.left + ((time - start) / (to - start)) * (width - MARGIN.left);
  /** @param {number} value */
  const y = (value) => floor - (Math.max(0, value) / (step * rows)) * (floor - MARGIN.top);

  svg.replaceChildren();
  for (let value = 0; value <= step * rows; value += step) {
    svg.append(
      shape("line", { x1: MARGIN.left, x2: width, y1: y(value), y2: y(value) }),
      shape("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, label(value)),
    );
  }
  const tick = TICKS_MS.find((ms) => x(start + ms) - x(start) >= TICK_WIDTH) ?? to - start;
  for (let time = Math.ceil(start / tick) * tick; time < to; time += tick) {
    if (x(time) > width - TICK_WIDTH / 4) break;
    svg.append(shape("text", { x: x(time), y: height - 2, "text-anchor": "middle" }, clock(time)));
  }
  for (const { colour, points } of lines.filter((line) => line.points.length > 0)) {
    const path = points.map(([time, value]) => `${x(time)},${y(value)}`).join(" ");
    const group = shape("g", {});
    group.style.color = colour;
    group.append(
      shape("polygon", { points: `${x(points[0][0])},${floor} ${path} ${x(to)},${floor}` }),
      shape("polyline", { points: path }),
    );
    svg.append(group);
  }
}

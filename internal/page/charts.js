"use strict";

const number = new Intl.NumberFormat("en").format;
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const share = (part, whole, digits = 0) => (100 * part / (whole || 1)).toFixed(digits) + "%";
const clamp = (n, low, high) => Math.max(low, Math.min(high, n));
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 1);

// fill sets a node's attributes and children. A string child becomes a text node,
// which is the only way in which text gets on the page.
function fill(node, { color, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (color) node.style.setProperty("--color", `var(--${color})`);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// ticks returns about so many round numbers, from zero up to top.
function ticks(top, count) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(top / count, 1)));
  const step = unit * [1, 2, 5, 10].find((n) => n * unit >= top / count);
  return Array.from({ length: Math.floor(top / step) + 1 }, (_, i) => i * step);
}

// spread moves labels, listed from the top down, apart until none overlap.
function spread(heights, bottom) {
  const gap = 13, out = [...heights];
  for (let i = 1; i < out.length; i++) out[i] = Math.max(out[i], out[i - 1] + gap);
  for (let i = out.length - 1; i >= 0; i--) out[i] = Math.min(out[i], (out[i + 1] ?? bottom + gap) - gap);
  return out;
}

// plot clears a chart, draws its axes and returns its scales. Call n spans x(n - 1) to x(n).
function plot(chart, calls, top, margin) {
  const { width, height } = chart.getBoundingClientRect();
  const left = 40, right = Math.max(width - margin, left + 1), bottom = height - 26;
  const x = (call) => +(left + (right - left) * call / calls).toFixed(2);
  const y = (tokens) => +(bottom - (bottom - 12) * tokens / top).toFixed(2);
  chart.replaceChildren();
  for (const n of ticks(top, 6)) {
    chart.append(
      svg("line", { class: "grid", x1: left, x2: right, y1: y(n), y2: y(n) }),
      svg("text", { x: left - 6, y: y(n) + 4, "text-anchor": "end" }, short(n)));
  }
  for (const n of ticks(calls, (right - left) / 60)) {
    chart.append(svg("text", { x: n ? x(n - 0.5) : left - 6, y: height - 4, "text-anchor": n ? "middle" : "end" }, n ? number(n) : "call"));
  }
  const callAt = (clientX) => clamp(Math.ceil((clientX - chart.getBoundingClientRect().left - left) / (right - left) * calls), 1, calls);
  return { x, y, left, right, bottom, callAt };
}

function drawCost(chart, runs, chosen) {
  const { x, y, right, bottom } = plot(chart, chosen.calls, largest(runs.map((r) => r.cost)), 92);
  const ranked = runs.toSorted((a, b) => b.cost - a.cost);
  const heights = spread(ranked.map((r) => y(r.cost)), bottom);
  ranked.forEach((run, i) => {
    let sum = 0;
    const points = run.requests.map((r) => `${x(r.call)},${y(sum += r.cost)}`).join(" ");
    chart.append(
      svg("polyline", { class: run === chosen ? "curve chosen" : "curve", color: run.strategy, points: `${x(0)},${y(0)} ${points}` }),
      svg("text", { class: "curve-name", color: run.strategy, x: right + 8, y: heights[i] + 4 }, `${run.strategy} ${short(run.cost)}`));
  });
}

// drawUsage returns the chart's scales, and its cursor for the caller to place.
function drawUsage(chart, { requests, peak }, window, kinds, rungs) {
  // One huge result would flatten the rest, so a compaction's start may be off the scale.
  const top = Math.max(window * 1.06, peak);
  const narrow = chart.getBoundingClientRect().width < 600;
  const scales = plot(chart, requests.length, top, narrow ? 46 : 138);
  const { x, y, left, right, bottom } = scales;

  let floor = requests.map(() => 0);
  const edge = (levels) => levels.flatMap((n, i) => [`${x(i)},${y(n)}`, `${x(i + 1)},${y(n)}`]);
  for (const kind of kinds) {
    const roof = requests.map((r, i) => floor[i] + (r.kinds[kind] ?? 0));
    chart.append(svg("polygon", { class: "band", color: kind, points: edge(roof).concat(edge(floor).reverse()).join(" ") }));
    floor = roof;
  }

  const levels = [{ stage: "window", percent: 100 }, ...rungs.toReversed()];
  const heights = spread(levels.map((l) => y(window * l.percent / 100)), bottom);
  levels.forEach(({ stage, percent }, i) => {
    const at = y(window * percent / 100);
    chart.append(
      svg("line", { class: i ? "rung" : "limit", x1: left, x2: right, y1: at, y2: at }),
      svg("path", { class: "leader", d: `M${right},${at}L${right + 10},${heights[i]}` }),
      svg("text", { class: i ? "" : "alarm", x: right + 13, y: heights[i] + 4 }, narrow ? `${percent}%` : `${percent}% ${stage}`));
  });

  for (const r of requests) {
    const at = x(r.call - 0.5), from = y(Math.min(r.before, top));
    if (r.gone) chart.append(svg("line", { class: "miss", x1: at, x2: at, y1: bottom + 3, y2: bottom + 9 }));
    if (r.change) {
      chart.append(svg("g", { class: "compaction", "data-call": r.call },
        svg("line", { x1: at, x2: at, y1: from, y2: y(r.tokens) }),
        svg("circle", { cx: at, cy: from, r: 3.5 })));
    }
  }
  return { ...scales, cursor: chart.appendChild(svg("line", { class: "cursor", y1: 8, y2: bottom })) };
}

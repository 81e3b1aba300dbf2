
// This file draws the two charts.

// ticks returns about count round numbers, from zero up to top.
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
  const left = 40, right = Math.max(width - margin, left + 1), bottom = height - 32;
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
  const callAt = (pixel) => clamp(Math.ceil((pixel - left) / (right - left) * calls), 1, calls);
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

// drawUsage draws the tokens in each request. It returns two functions: mark, which
// shows the chosen call and compaction, and pick, which finds the call at a pointer.
function drawUsage(chart, { requests, peak, thresholds = [] }, window, kinds) {
  // One huge result would flatten the rest, so a compaction may start above the scale.
  const top = Math.max(window * 1.06, peak);
  const narrow = chart.getBoundingClientRect().width < 600;
  const { x, y, left, right, bottom, callAt } = plot(chart, requests.length, top, narrow ? 50 : 142);

  let floor = requests.map(() => 0);
  const edge = (levels) => levels.flatMap((n, i) => [`${x(i)},${y(n)}`, `${x(i + 1)},${y(n)}`]);
  for (const kind of kinds) {
    const roof = requests.map((r, i) => floor[i] + (r.kinds[kind] ?? 0));
    chart.append(svg("polygon", { class: "band", color: kind, points: edge(roof).concat(edge(floor).reverse()).join(" ") }));
    floor = roof;
  }

  const limit = { name: "window", tokens: window };
  const levels = [limit, ...thresholds.filter((t) => t.tokens <= top)].sort((a, b) => b.tokens - a.tokens);
  const heights = spread(levels.map((l) => y(l.tokens)), bottom);
  levels.forEach((level, i) => {
    const at = y(level.tokens), percent = share(level.tokens, window);
    chart.append(
      svg("line", { class: level === limit ? "limit" : "rung", x1: left, x2: right, y1: at, y2: at }),
      svg("path", { class: "leader", d: `M${right},${at}L${right + 10},${heights[i]}` }),
      svg("text", { class: level === limit ? "alarm" : "level", x: right + 13, y: heights[i] + 4 }, narrow ? percent : `${percent} ${level.name}`));
  });

  const middle = (r) => x(r.call - 0.5), ringHeight = (r) => y(Math.min(r.before, top));
  const losses = requests.filter((r) => r.gone), compactions = requests.filter((r) => r.change);
  for (const r of losses) chart.append(svg("line", { class: "miss", "data-call": r.call, x1: middle(r), x2: middle(r), y1: bottom + 3, y2: bottom + 15 }));
  for (const r of compactions) {
    chart.append(svg("g", { class: "compaction", "data-call": r.call },
      svg("line", { x1: middle(r), x2: middle(r), y1: ringHeight(r), y2: y(r.tokens) }),
      svg("circle", { cx: middle(r), cy: ringHeight(r), r: 3.5 })));
  }
  const cursor = chart.appendChild(svg("line", { class: "cursor", y1: 8, y2: bottom }));

  function mark(call, compaction) {
    fill(cursor, { x1: x(call - 0.5), x2: x(call - 0.5) }, []);
    for (const ring of chart.querySelectorAll(".compaction")) ring.classList.toggle("chosen", +ring.dataset.call === compaction?.call);
  }

  // A call can be narrower than a pixel, so a pointer near a tick or a ring means that one.
  function pick({ clientX, clientY }) {
    const reach = 14, box = chart.getBoundingClientRect(), px = clientX - box.left, py = clientY - box.top;
    const onTicks = py >= bottom;
    const distance = (r) => Math.hypot(middle(r) - px, onTicks ? 0 : ringHeight(r) - py);
    const near = (onTicks ? losses : compactions).filter((r) => distance(r) <= reach);
    return near.sort((a, b) => distance(a) - distance(b))[0]?.call ?? callAt(px);
  }
  return { mark, pick };
}

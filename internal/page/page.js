
const $ = (id) => document.getElementById(id);
const report = JSON.parse($("data").textContent);
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const singular = { replies: "reply", calls: "call", results: "result" };
const swatch = (color) => html("span", { class: "swatch", color });

// What is chosen. A call is a number from 1, and a compaction is its call's request.
let transcript, run, kinds, compactions, compaction, call, usage;
let fate = "folded";

function showTranscript(index) {
  transcript = report.transcripts[index];
  const { name, format, model, window, runs } = transcript;
  const chosen = runs.find((r) => r.strategy === (run?.strategy ?? "staged")) ?? runs.at(-1);
  $("name").textContent = name;
  $("about").textContent = [format, model, counted(chosen.calls, "model call"), `room for ${number(window)} tokens`].filter(Boolean).join(" · ");
  $("method").textContent = `Cost is in input tokens, those cached at ${report.read_price} and the rest at ${report.write_price}. ` +
    `The agent's actions took ${counted(chosen.names.needed, "name")} and ${counted(chosen.lines.needed, "line")} from the history; ` +
    "one is gone if the request before the action lacked it.";
  $("scores").tBodies[0].replaceChildren(...runs.map((r) => scoreRow(r, r === chosen)));
  showRun(chosen);
}

function scoreRow(r, checked) {
  const radio = html("input", { type: "radio", name: "strategy", value: r.strategy });
  radio.checked = checked;
  radio.onchange = () => showRun(r);
  const alarm = r.over ? { class: "alarm" } : {};
  const loss = (l) => html("td", { title: `${number(l.gone)} of ${number(l.needed)}` }, share(l.gone, l.needed, 1));
  const row = html("tr", { color: r.strategy },
    html("th", { scope: "row" }, html("label", {}, radio, r.strategy)),
    html("td", alarm, share(r.peak_ratio, 1)), html("td", alarm, number(r.over)),
    html("td", {}, number(r.rewrites)), html("td", {}, short(r.cost)), loss(r.names), loss(r.lines));
  row.onclick = (event) => event.target === radio || radio.click();
  return row;
}

function showRun(chosen) {
  run = chosen;
  kinds = report.kinds.filter((kind) => run.requests.some((r) => r.kinds[kind]));
  compactions = run.requests.filter((r) => r.change);
  $("usage-title").textContent = `Tokens in each request, with ${run.strategy}`;
  $("usage-frame").setAttribute("aria-valuemax", run.calls);
  draw();
  showCall(compactions[0]?.call ?? run.calls);
  showCompaction(compactions[0]);
}

function draw() {
  drawCost($("cost"), transcript.runs, run);
  usage = drawUsage($("usage"), run, transcript.window, kinds, report.rungs);
}

function how(r) {
  const stages = r.stages ?? [r.phase && `phase ${r.phase}`];
  return [...stages, r.summarized && "summarised", r.last_resort && "last resort"].filter(Boolean).join(", ");
}

function showCall(n) {
  call = clamp(n, 1, run.calls);
  const r = run.requests[call - 1];
  fill(usage.cursor, { x1: usage.x(call - 0.5), x2: usage.x(call - 0.5) }, []);
  $("readout").replaceChildren(
    html("b", {}, `Call ${number(call)}`),
    ` · ${number(r.tokens)} tokens, ${share(r.tokens, transcript.window)} of the window · ${share(r.cached, r.tokens)} cached`,
    r.change ? ` · compacted from ${share(r.before, transcript.window)}` : "",
    r.over ? html("span", { class: "alarm" }, " · does not fit") : "");
  fill($("usage-frame"), { "aria-valuenow": call, "aria-valuetext": $("readout").textContent }, []);
  $("legend").replaceChildren(...kinds.map((kind) => html("li", {}, swatch(kind), `${kind} `, html("b", {}, number(r.kinds[kind] ?? 0)))));
  $("gone").replaceChildren(...(r.gone
    ? [html("span", { class: "alarm" }, `The next action needed ${counted(r.gone.length, "thing")} that had gone:`),
      ...r.gone.slice(0, 20).map((text) => html("code", {}, text))]
    : ["A ring marks a compaction. A red tick marks a call whose next action needed something that had gone."]));
}

function markCompaction() {
  for (const mark of $("usage").querySelectorAll(".compaction")) mark.classList.toggle("chosen", +mark.dataset.call === compaction.call);
}

function showCompaction(r) {
  compaction = r;
  $("change").hidden = $("steps").hidden = !r;
  if (!r) {
    $("change-title").textContent = "No compaction";
    $("how").textContent = `With ${run.strategy}, nothing was compacted.`;
    return;
  }
  const index = compactions.indexOf(r);
  markCompaction();
  $("change-title").textContent = `Compaction ${index + 1} of ${compactions.length}, at call ${number(r.call)}`;
  $("how").textContent = [`${number(r.before)} → ${number(r.tokens)} tokens`, how(r), ...r.warnings ?? []].filter(Boolean).join(" · ");
  $("previous").setAttribute("aria-disabled", index === 0);
  $("next").setAttribute("aria-disabled", index === compactions.length - 1);
  $("digest-title").replaceChildren("Digest ", html("span", { class: "note" }, r.kinds.digest ? counted(r.kinds.digest, "token") : ""));
  $("digest").textContent = r.change.digest ?? "This request has no digest.";

  const parts = r.change.parts.map(([was, now]) => ({
    was: transcript.pieces[was], now: transcript.pieces[now], fate: now < 0 ? "folded" : now === was ? "kept" : "cut",
  }));
  $("strip").replaceChildren(...parts.map((p) => {
    const span = html("span", { color: p.fate });
    span.style.flex = p.was.tokens;
    return span;
  }));
  const groups = Object.groupBy(parts, (p) => p.fate);
  const listed = groups[fate] ? fate : ["folded", "cut"].find((f) => groups[f]) ?? "kept";
  $("fates").replaceChildren(...["kept", "cut", "folded"].map((f) => fateChoice(f, groups[f] ?? [], f === listed)));
  showParts(groups[listed] ?? []);
}

function fateChoice(name, parts, checked) {
  const radio = html("input", { type: "radio", name: "fate", value: name });
  radio.checked = checked;
  radio.onchange = () => {
    fate = name;
    showParts(parts);
  };
  const tokens = parts.reduce((sum, p) => sum + p.was.tokens, 0);
  return html("label", { color: name }, radio, swatch(name), name[0].toUpperCase() + name.slice(1),
    html("span", { class: "note" }, parts.length ? ` ${counted(tokens, "token")}` : " nothing"));
}

function showParts(parts) {
  $("parts").replaceChildren(parts.length ? "" : html("p", { class: "note" }, "No part."));
  for (const { was, now, fate } of parts) {
    const text = was.excerpt ?? "(no text)";
    const row = html("details", {},
      html("summary", {},
        html("span", { class: "note", title: "The last call before it joined the history" }, was.call),
        html("span", {}, swatch(was.kind), `${was.tool ?? ""} ${singular[was.kind] ?? was.kind}`.trim()),
        html("code", {}, text.slice(0, 120)),
        html("span", {}, number(was.tokens), fate === "cut" ? ` → ${number(now.tokens)}` : "")),
      html("pre", {}, text));
    if (fate === "cut") row.append(html("p", { class: "note" }, "was cut to"), html("pre", {}, now.excerpt ?? ""));
    $("parts").append(row);
  }
  $("parts").scrollTop = 0;
}

// go moves to a call, and to its compaction if it has one.
function go(n) {
  showCall(n);
  const r = run.requests[call - 1];
  if (r.change && r !== compaction) showCompaction(r);
}

const nextAfter = (n) => compactions.find((r) => r.call > n)?.call ?? n;
const lastBefore = (n) => compactions.findLast((r) => r.call < n)?.call ?? n;

$("usage-frame").onkeydown = (event) => {
  const to = {
    ArrowLeft: call - 1, ArrowRight: call + 1, PageUp: call + 10, PageDown: call - 10, Home: 1, End: run.calls,
    ArrowUp: nextAfter(call), ArrowDown: lastBefore(call),
  }[event.key];
  if (to === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  go(to);
};
$("usage-frame").onpointermove = (event) => showCall(usage.callAt(event.clientX));
$("usage-frame").onclick = (event) => {
  const at = usage.callAt(event.clientX);
  go(compactions.toSorted((a, b) => Math.abs(a.call - at) - Math.abs(b.call - at))[0]?.call ?? at);
};
$("previous").onclick = () => go(lastBefore(compaction.call));
$("next").onclick = () => go(nextAfter(compaction.call));

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const otherTheme = () => (document.documentElement.dataset.theme ?? (prefersDark.matches ? "dark" : "light")) === "dark" ? "light" : "dark";
const nameTheme = () => { $("theme").textContent = otherTheme() === "dark" ? "Dark theme" : "Light theme"; };
prefersDark.onchange = nameTheme;
$("theme").onclick = () => {
  document.documentElement.dataset.theme = otherTheme();
  nameTheme();
};

$("transcript").append(...report.transcripts.map((t) => html("option", {}, t.name)));
$("transcript").hidden = report.transcripts.length === 1;
$("transcript").onchange = () => showTranscript($("transcript").selectedIndex);

nameTheme();
showTranscript(0);
// The charts are drawn in pixels, and a scroll bar that comes or goes changes their width.
new ResizeObserver(() => {
  draw();
  showCall(call);
  markCompaction();
}).observe($("usage-frame"));

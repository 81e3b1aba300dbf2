
// This file holds what the reader has chosen, and connects the controls.

const report = JSON.parse($("data").textContent);
const several = report.transcripts.length > 1;

// The reader chooses a transcript, a strategy's run of it, and a call, counted from 1.
// The compaction on show is the request of the latest one up to that call.
let transcript, run, call, compaction;
// These follow from the run.
let kinds, compactions, losses, chart;

const listItems = (texts) => texts.map((text) => html("li", {}, text));

// showScores fills a table with a summary's figures. makeRow gives each row its heading.
function showScores(table, method, summary, scores, makeRow) {
  const [headings, ...rows] = summary.table;
  const cell = (text, column, score) =>
    html("td", { "data-label": headings[column], class: score.over && headings[column] === "over" ? "alarm" : "" }, text);
  table.replaceChildren(
    html("thead", {}, html("tr", {}, ...headings.map((text) => html("th", { scope: "col" }, text)))),
    html("tbody", {}, ...rows.map((row, i) => makeRow(scores[i], row.slice(1).map((text, at) => cell(text, at + 1, scores[i]))))));
  method.textContent = summary.method.join("\n");
}

function showTranscript(index, strategy, at) {
  transcript = report.transcripts[index];
  const { name, notes = [], runs } = transcript, summary = report.summaries[index];
  const chosen = runs.find((r) => r.strategy === strategy) ?? runs.find((r) => r.strategy === "staged") ?? runs.at(-1);
  $("transcript").selectedIndex = index;
  $("about").textContent = `${name}: ${summary.about}`;
  replace($("notes"), listItems(notes));
  replace($("own-verdict"), listItems(several ? summary.verdict : []));
  showScores($("scores"), $("method"), summary, runs, (r, cells) => choiceRow("strategy", r.strategy, r.strategy, r === chosen, () => showRun(r, call), cells));
  showRun(chosen, at);
}

function showRun(chosen, at) {
  run = chosen;
  kinds = report.kinds.filter((kind) => run.requests.some((r) => r.kinds[kind]));
  compactions = run.requests.filter((r) => r.change);
  losses = run.requests.filter((r) => r.gone);
  $("usage-title").textContent = `Tokens in each request, with ${run.strategy}`;
  $("usage-frame").setAttribute("aria-valuemax", run.calls);
  const thresholds = (run.thresholds ?? []).map((t) => `${share(t.tokens, transcript.window)} ${t.name}`).join(", ");
  $("key").textContent = [
    compactions.length && "Click a ring to see a compaction.",
    losses.length && "A red tick marks a call whose next action needed something that had gone.",
    thresholds && `The dotted lines are where ${run.strategy} may act: ${thresholds}.`,
  ].filter(Boolean).join(" ");
  $("compaction-keys").hidden = compactions.length === 0;
  draw();
  showCompaction(undefined);
  showCall(at || (compactions[0]?.call ?? run.calls));
}

function draw() {
  drawCost($("cost"), transcript.runs, run);
  chart = drawUsage($("usage"), run, transcript.window, kinds);
}

const nextAfter = (requests, n) => requests.find((r) => r.call > n)?.call;
const lastBefore = (requests, n) => requests.findLast((r) => r.call < n)?.call;

// aim makes a button go to a call, or disables it if there is none. The text above the button may
// wrap differently at that call, so the page is scrolled to keep it under the pointer.
function aim(button, target) {
  button.setAttribute("aria-disabled", !target);
  button.onclick = () => {
    const { top } = button.getBoundingClientRect();
    if (target) showCall(target);
    scrollBy(0, button.getBoundingClientRect().top - top);
  };
}

function showCall(n) {
  call = clamp(n, 1, run.calls);
  const r = run.requests[call - 1];
  $("readout").replaceChildren(
    html("b", {}, `Call ${number(call)}`),
    ` · ${number(r.tokens)} tokens, ${share(r.tokens, transcript.window)} of the window · ${share(r.cached, r.tokens)} cached`,
    r.change ? ` · compacted from ${share(r.before, transcript.window)}` : "",
    r.over ? html("span", { class: "alarm" }, " · does not fit") : "");
  fill($("usage-frame"), { "aria-valuenow": call, "aria-valuetext": $("readout").textContent }, []);
  replace($("legend"), kinds.map((kind) => html("li", {}, swatch(kind), `${kind} `, html("b", {}, number(r.kinds[kind] ?? 0)))));
  showLoss(r);
  const latest = compactions.findLast((c) => c.call <= call) ?? compactions[0];
  if (latest !== compaction) showCompaction(latest);
  chart.mark(call, compaction);
  remember();
}

function showLoss({ gone }) {
  $("gone-title").className = gone ? "alarm" : "";
  $("gone-title").textContent =
    gone ? `The action after call ${number(call)} needed ${counted(gone.length, "thing")} that had gone`
    : losses.length ? `This call lacked nothing. ${counted(losses.length, "other call")} did lack something.`
    : "No action needed anything that had gone.";
  replace($("gone"), listItems(gone ?? []));
  $("gone").hidden = $("loss-steps").hidden = losses.length === 0;
  aim($("previous-loss"), lastBefore(losses, call));
  aim($("next-loss"), nextAfter(losses, call));
}

function showCompaction(r) {
  compaction = r;
  $("change").hidden = $("steps").hidden = !r;
  $("change-title").textContent = !r ? (run.overflow && run.thresholds ? "Nothing fits, and nothing can be removed" : "No compaction")
    : `${r.over ? "Nothing fits: compaction" : "Compaction"} ${compactions.indexOf(r) + 1} of ${compactions.length}, at call ${number(r.call)}`;
  $("how").textContent = r ? how(r) : whyNoCompaction();
  if (!r) return;
  aim($("previous"), lastBefore(compactions, r.call));
  aim($("next"), nextAfter(compactions, r.call));
  showChange(r, transcript);
}

function how(r) {
  const means = [...r.stages ?? [r.phase && `phase ${r.phase}`], r.summarized && "summarised", r.last_resort && "last resort"];
  const over = r.over && `still too large, with all that can go removed. The first request that did not fit was at call ${number(run.overflow.call)}, because of ${run.overflow.what}.`;
  return [`${number(r.before)} → ${number(r.tokens)} tokens`, means.filter(Boolean).join(", "), over, ...r.warnings ?? []].filter(Boolean).join(" · ");
}

function whyNoCompaction() {
  const { strategy, thresholds, overflow, peak } = run;
  if (!thresholds) return `With ${strategy}, this conversation is never compacted.`;
  if (overflow) {
    return `No compaction could make a request fit. At its smallest, call ${number(overflow.call)} has ${number(overflow.size)} ${overflow.unit}, ` +
      `over the limit of ${number(overflow.limit)}, because of ${overflow.what}.`;
  }
  return peak < thresholds[0].tokens
    ? `The largest request has ${number(peak)} tokens, and ${strategy} does not act below ${number(thresholds[0].tokens)}.`
    : `Every request fits, and ${strategy} found no compaction worth the prompt cache that it would lose.`;
}

// The choices are kept in the address, so that Back, a reload and a link all bring
// back the same view. The method is that of history by which they are put there.
function remember(method = "replaceState") {
  const choices = new URLSearchParams({ transcript: report.transcripts.indexOf(transcript) + 1, strategy: run.strategy, call });
  try {
    history[method](null, "", `#${choices}`);
  } catch {
    // A sandboxed frame has no address to change, and Safari limits how often it may.
  }
}

function restore() {
  const choices = new URLSearchParams(location.hash.slice(1)), whole = (name) => parseInt(choices.get(name)) || 0;
  showTranscript(clamp(whole("transcript"), 1, report.transcripts.length) - 1, choices.get("strategy"), whole("call"));
}

$("usage-frame").onkeydown = (event) => {
  const to = {
    ArrowLeft: call - 1, ArrowRight: call + 1, PageUp: call + 10, PageDown: call - 10, Home: 1, End: run.calls,
    ArrowUp: nextAfter(compactions, call) ?? call, ArrowDown: lastBefore(compactions, call) ?? call,
  }[event.key];
  if (to === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  showCall(to);
};
// Only a click chooses a call. If moving the pointer did, the reader would lose the
// call on the way from its tick down to its list.
$("usage-frame").onclick = (event) => showCall(chart.pick(event));
$("usage-frame").onpointermove = (event) => {
  const r = run.requests[chart.pick(event) - 1];
  $("usage-frame").title = `Call ${number(r.call)}: ${counted(r.tokens, "token")}`;
};

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const otherTheme = () => (document.documentElement.dataset.theme ?? (prefersDark.matches ? "dark" : "light")) === "dark" ? "light" : "dark";
const nameTheme = () => { $("theme").textContent = otherTheme() === "dark" ? "Dark theme" : "Light theme"; };
prefersDark.onchange = nameTheme;
$("theme").onclick = () => {
  document.documentElement.dataset.theme = otherTheme();
  nameTheme();
  withStorage((storage) => storage.setItem("winnow-theme", document.documentElement.dataset.theme));
};
withStorage((storage) => {
  if (storage.getItem("winnow-theme")) document.documentElement.dataset.theme = storage.getItem("winnow-theme");
});

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A sandboxed frame has no storage, and a reader may have turned it off.
  }
}

$("picker").hidden = $("overall").hidden = !several;
showScores($("totals"), $("totals-method"), report.overall, report.totals,
  (score, cells) => html("tr", { color: score.strategy }, html("th", { scope: "row" }, score.strategy), ...cells));
replace($("transcript"), report.labels.map((label, i) => html("option", {}, `${i + 1}. ${label}`)));
$("transcript").onchange = () => {
  remember("pushState"); // This leaves the present view for Back to return to.
  showTranscript($("transcript").selectedIndex, run.strategy);
};

nameTheme();
restore();
addEventListener("hashchange", restore);
// The charts are drawn in pixels, and a scroll bar that comes or goes changes their width.
new ResizeObserver(() => {
  draw();
  chart.mark(call, compaction);
}).observe($("usage-frame"));

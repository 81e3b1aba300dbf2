
// This file shows what one compaction did.

const fates = {
  kept: "Kept as it was",
  cut: "Cut down",
  folded: "Folded into the digest",
  dropped: "Dropped",
};
const singular = { replies: "reply", calls: "call", results: "result" };

// preferredFate is the fate whose parts the reader last asked to see.
let preferredFate;

// showChange fills in the sizes, the digest and the parts of the compaction at request r.
function showChange(r, transcript) {
  const { moves, sizes, digest } = r.change;
  $("digest").textContent = digest ?? "This request has no digest.";
  $("digest").scrollTop = 0;
  replace($("strip"), moves.map(({ piece, fate }) => {
    const span = html("span", { color: fate });
    span.style.flex = transcript.pieces[piece].tokens;
    return span;
  }));

  const groups = Object.groupBy(moves, (move) => move.fate);
  const listed = [preferredFate, "folded", "dropped", "cut"].find((fate) => groups[fate]) ?? "kept";
  const list = (fate) => showParts(fate, groups[fate] ?? [], transcript);
  const cells = ({ before, after }) => [html("td", {}, number(before)), html("td", {}, number(after))];
  const plainRow = (label, size) => html("tr", {}, html("th", { scope: "row" }, label), ...cells(size));
  $("sizes").tBodies[0].replaceChildren(
    ...Object.entries(fates).map(([fate, label]) =>
      choiceRow("fate", fate, html("span", {}, swatch(fate), label), fate === listed, () => list(preferredFate = fate), cells(sizes[fate]))),
    plainRow("Digest and placeholders", sizes.digest),
    plainRow("System prompt, tools and framing", sizes.fixed));
  $("sizes").tFoot.replaceChildren(plainRow("The request", { before: r.before, after: r.tokens }));
  list(listed);
}

function showParts(fate, moves, transcript) {
  $("parts-title").textContent = `${fates[fate]}: ${counted(moves.length, "part")}`;
  replace($("parts"), moves.map((move) => partRow(transcript.pieces[move.piece], transcript.cuts?.[move.cut])));
  if (moves.length === 0) $("parts").append(html("p", { class: "note" }, "Nothing."));
  $("parts").scrollTop = 0;
}

function partRow(piece, cut) {
  const text = piece.excerpt ?? "(no text)";
  return html("details", {},
    html("summary", {},
      html("span", { class: "note" }, piece.call),
      html("span", { class: "name" }, swatch(piece.kind), `${piece.tool ?? ""} ${singular[piece.kind] ?? piece.kind}`.trim()),
      html("code", {}, text),
      html("span", {}, number(piece.tokens), cut ? ` → ${number(cut.tokens)}` : "")),
    ...cut ? cutView(cut) : [html("pre", {}, text)]);
}

// cutView shows the text that went and the text that replaced it, in their place.
function cutView({ head = "", went, came, tail = "", media }) {
  const excerpt = (tag, { start = "", skipped, end = "" }) =>
    html(tag, {}, start, skipped ? html("em", {}, `… and ${counted(skipped, "more byte")} …`) : "", end);
  return [
    html("p", { class: "note" }, html("del", {}, "This went"), " and ", html("ins", {}, "this replaced it"), ".",
      media > 0 ? ` ${counted(media, "attachment")} went too.` : ""),
    html("pre", {}, head, excerpt("del", went), excerpt("ins", came), tail),
  ];
}

// The browser test adds this to a page. It works the controls as a reader would,
// and leaves what it saw in the document, as base64 JSON.
(() => {
  const seen = { errors: [] };
  addEventListener("error", (event) => seen.errors.push(event.message));
  const all = (selector) => [...document.querySelectorAll(selector)];
  const text = (id) => document.getElementById(id).textContent;
  const frame = document.getElementById("usage-frame");
  const press = (key) => {
    frame.dispatchEvent(new KeyboardEvent("keydown", { key }));
    return +frame.getAttribute("aria-valuenow");
  };

  seen.name = text("name");
  seen.rungs = all("#usage .rung").length;
  seen.bands = all("#usage .band").length;
  seen.curves = all("#cost .curve").length;
  seen.walk = ["Home", "ArrowLeft", "ArrowRight", "End", "ArrowRight"].map(press);

  seen.compactions = {};
  seen.digests = {};
  seen.listed = {};
  seen.markup = 0;
  for (const radio of all("#scores input")) {
    radio.click();
    press("Home");
    const calls = seen.compactions[radio.value] = all("#usage .compaction").map(() => press("ArrowUp"));
    if (calls.length === 0) continue;
    seen.digests[radio.value] = text("digest");
    seen.listed[radio.value] = 0;
    for (const fate of all("#fates input")) {
      fate.click();
      seen.listed[radio.value] += all("#parts details").length;
      seen.markup += all("img, iframe").length;
      if (fate.value === "kept") seen.kept = text("parts");
    }
  }
  document.getElementById("previous").click();
  seen.previous = +frame.getAttribute("aria-valuenow");

  const background = () => getComputedStyle(document.body).backgroundColor;
  seen.backgrounds = [background()];
  document.getElementById("theme").click();
  seen.backgrounds.push(background());

  const picker = document.getElementById("transcript");
  picker.selectedIndex = picker.length - 1;
  picker.dispatchEvent(new Event("change"));
  seen.lastName = text("name");
  seen.broken = /NaN|undefined/.test(all("svg, #readout, #legend, #scores, #how").map((node) => node.outerHTML).join());
  seen.overflows = document.documentElement.scrollWidth > innerWidth;
  document.body.dataset.seen = btoa(Array.from(new TextEncoder().encode(JSON.stringify(seen)), (b) => String.fromCharCode(b)).join(""));
})();

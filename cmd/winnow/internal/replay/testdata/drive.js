// The browser test adds this script to a page, which it shows in a frame. The script
// works the controls as a reader would, and leaves what it saw in the outer
// document, as JSON in base64.
(() => {
  const seen = { errors: [], clipped: [] };
  addEventListener("error", (event) => seen.errors.push(event.message));
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((node) => node.textContent);
  const element = (id) => document.getElementById(id);
  const table = (id) => all(`#${id} tr`).map((row) => [...row.cells].map((cell) => cell.textContent));
  const frame = element("usage-frame");
  const call = () => +frame.getAttribute("aria-valuenow");
  const press = (key) => (frame.dispatchEvent(new KeyboardEvent("keydown", { key })), call());
  const point = (type, node) => {
    const { x, y, width, height } = node.getBoundingClientRect();
    frame.dispatchEvent(new PointerEvent(type, { clientX: x + width / 2, clientY: y + height / 2 }));
    return call();
  };
  // Something is clipped if it sticks out of the window, or out of its own box.
  const findClipped = () => seen.clipped.push(...all("button, select, th, td, li, p, h1, h2, h3, svg text")
    .filter((node) => node.getBoundingClientRect().right > innerWidth || node instanceof HTMLElement && node.tagName !== "SELECT" && node.scrollWidth > node.clientWidth + 1)
    .map((node) => node.textContent));
  const choices = () => [element("transcript").selectedOptions[0].textContent, all("#scores :checked")[0].value, element("usage-title").textContent, `${call()}`];

  seen.opened = choices();
  element("transcript").selectedIndex = 0;
  element("transcript").dispatchEvent(new Event("change"));
  seen.top = element("answer").innerText;
  seen.about = element("about").textContent;
  seen.totals = table("totals");
  seen.scores = table("scores");
  seen.curves = all("#cost .curve").length;
  seen.walk = ["Home", "ArrowLeft", "ArrowRight", "End", "ArrowRight"].map(press);

  seen.runs = {};
  seen.markup = 0;
  for (const radio of all("#scores input")) {
    radio.click();
    const run = seen.runs[radio.value] = { rungs: all("#usage .rung").length, gone: {}, listed: {}, went: [] };
    for (const tick of all("#usage .miss")) {
      point("click", tick);
      point("pointermove", all("#usage .limit")[0]);
      run.gone[call()] = texts("#gone li");
      findClipped();
    }
    run.rings = all("#usage .compaction circle").map((ring) => point("click", ring));
    press("Home");
    run.compactions = run.rings.map(() => press("ArrowUp"));
    if (run.compactions.length === 0) continue;
    run.digest = element("digest").textContent;
    run.sizes = table("sizes").slice(1).map((row) => row.slice(1).map((text) => +text.replaceAll(",", "")));
    for (const fate of all("#sizes input")) {
      fate.click();
      if (all("#parts details").length) run.listed[fate.value] = all("#parts details").length;
      run.went.push(...texts("#parts pre del"));
      seen.markup += all("img, iframe").length;
      if (fate.value === "kept") seen.kept = element("parts").textContent;
    }
    findClipped();
  }
  seen.tabsToDigest = 1 + all("button, select, input:checked, summary, [tabindex]").filter((node) => node.checkVisibility()).indexOf(element("digest"));
  element("previous").click();
  seen.previous = call();
  seen.address = location.hash;

  const background = () => getComputedStyle(document.body).backgroundColor;
  seen.backgrounds = [background()];
  element("theme").click();
  localStorage.clear();
  seen.backgrounds.push(background());

  seen.reasons = [1, 2].map((index) => {
    element("transcript").selectedIndex = index;
    element("transcript").dispatchEvent(new Event("change"));
    seen.broken ||= /NaN|undefined/.test(document.body.innerText + all("svg").map((node) => node.outerHTML).join());
    findClipped();
    return element("how").textContent;
  });
  seen.overflows = document.documentElement.scrollWidth > innerWidth;
  frameElement.dataset.seen = btoa(Array.from(new TextEncoder().encode(JSON.stringify(seen)), (b) => String.fromCharCode(b)).join(""));
})();

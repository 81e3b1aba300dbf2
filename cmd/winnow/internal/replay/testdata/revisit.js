// This script opens a page in a frame, at the width of a desktop and then of a phone. It goes back and
// forth in it as a reader would, and leaves what it saw in its own document, as JSON in base64.
async function visit(width) {
  const seen = {}, frame = Object.assign(document.createElement("iframe"), { width, height: 800, src: "/page" });
  const event = (target, name) => new Promise((resolve, reject) => {
    target.addEventListener(name, resolve, { once: true });
    setTimeout(() => reject(new Error(`no ${name} event`)), 60000);
  });
  document.body.append(frame);
  await event(frame, "load");
  const page = frame.contentWindow;
  const all = (selector) => [...page.document.querySelectorAll(selector)];
  const element = (id) => page.document.getElementById(id);
  const press = (key) => element("usage-frame").dispatchEvent(new KeyboardEvent("keydown", { key }));
  const view = () => [element("transcript").value, element("about").textContent, element("readout").textContent].join();
  const choose = (index) => {
    element("transcript").selectedIndex = index;
    element("transcript").dispatchEvent(new Event("change"));
  };

  seen.opened = view();
  choose(1);
  seen.chosen = view();
  seen.tooSmall = `${element("change-title").textContent} ${element("how").textContent}`;
  seen.removed = all("#parts details").filter((node) => node.checkVisibility()).length;
  page.history.back();
  await event(page, "hashchange");
  seen.back = view();

  const name = all("#parts .name").find((node) => node.textContent.includes("mcp__"));
  seen.tool = name.textContent;
  seen.toolClipped = name.scrollWidth > name.clientWidth;
  seen.columns = all("#columns > *").filter((node) => node.checkVisibility()).map((node) => node.textContent);
  seen.marks = element("change").innerText.match(/\[…\] stands.*/)?.[0];
  seen.splitEmoji = all("#parts code, #parts pre").some((node) => /[\p{Surrogate}\u200d👩👧]/u.test(node.textContent.replaceAll("👩‍👩‍👧", "")));

  element("digest").scrollTop = 20;
  seen.scrolls = [element("digest").scrollTop];
  element("next").click();
  seen.scrolls.push(element("digest").scrollTop);

  seen.moved = seen.steps = 0;
  for (const strategy of all("#scores input")) {
    strategy.click();
    for (const button of [element("next"), element("next-loss")].filter((node) => node.checkVisibility())) {
      press("Home");
      button.scrollIntoView({ block: "center" });
      const { x, y } = button.getBoundingClientRect();
      for (; button.getAttribute("aria-disabled") === "false"; seen.steps++) {
        button.click();
        const now = button.getBoundingClientRect();
        if (Math.hypot(now.x - x, now.y - y) > 2) seen.moved++;
      }
    }
  }

  ["Home", ...Array(6).fill("ArrowRight")].forEach(press);
  seen.calls = all("#scores input").map((radio) => (radio.click(), +element("usage-frame").getAttribute("aria-valuenow")));

  choose(2);
  seen.neverActs = element("usage-frame").parentNode.innerText;

  const background = () => page.getComputedStyle(page.document.body).backgroundColor;
  seen.themes = [background()];
  element("theme").click();
  seen.themes.push(background());
  page.location.reload();
  await event(frame, "load");
  seen.themes.push(background());
  frame.remove();
  return seen;
}

(async () => {
  const all = [];
  for (const width of [1240, 390]) all.push(await visit(width).catch((error) => ({ error: error.stack })));
  document.body.dataset.seen = btoa(Array.from(new TextEncoder().encode(JSON.stringify(all)), (b) => String.fromCharCode(b)).join(""));
  fetch("/done");
})();

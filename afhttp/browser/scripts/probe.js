// Runs in every frame before the page's own scripts, and leaves one global that is not enumerable.
(function probe(patterns, trackWork, watchView, exploreScroll) {
  "use strict";
  const nudgeHost = globalThis.__afhttpNudge;
  delete globalThis.__afhttpNudge;
  if (Object.hasOwn(globalThis, "__afhttp")) return;

  // Each sample arms one nudge, so a busy page sends no more messages than the host asks for.
  let armed = false;
  let stirs = 0;
  let mostText = 0;
  const stir = () => {
    stirs++;
    if (!armed) return;
    armed = false;
    nudgeHost?.("");
  };

  // The browser says nothing of a link with `download` until its server has answered.
  globalThis.navigation?.addEventListener("navigate", (event) => {
    if (!event.isTrusted || event.downloadRequest === null) return;
    nudgeHost?.("download");
    event.signal.addEventListener("abort", () => event.defaultPrevented && nudgeHost?.("no download"));
  });

  // Scripts check fields at any time, so only a complaint that follows a press of the form's own button counts.
  let press = null;
  function pressed(click) {
    press = { click, button: click.target.closest?.("[type=submit], button:not([type])") };
  }
  function complained({ target, timeStamp }) {
    const { click, button } = press ?? {};
    if (!button?.form || button.form !== target.form || button.formNoValidate || button.form.noValidate) return;
    if (click.eventPhase || click.defaultPrevented || timeStamp > click.timeStamp + 500) return;
    press = null;
    nudgeHost?.(`invalid ${target.labels?.[0]?.textContent.trim() || target.name || target.id}: ${target.validationMessage}`);
  }
  addEventListener("click", pressed, true);
  addEventListener("invalid", complained, true);

  const work = trackWork(patterns, stir);
  const view = watchView(patterns, work, stir);
  const scroll = exploreScroll(work, view);

  // Lets the tasks that are already queued run, such as a scheduler's next slice.
  async function drain() {
    for (let round = 0, calm = 0; round < 30; round++) {
      const before = stirs;
      await work.nextTask();
      calm = stirs === before ? calm + 1 : 0;
      if (calm === 2) return true;
    }
    return false;
  }

  const sandboxed = globalThis.matchMedia?.("(scripting: none)").matches;
  const api = {
    async sample({ expected, acted }) {
      if (sandboxed) return null; // No callback of ours would run either.
      const calm = await drain();
      const seen = view.measure(expected);
      if (seen.text > mostText) work.forgetLoops(); // What adds text is no idle loop, however often it has run.
      mostText = Math.max(mostText, seen.text);
      armed = true;
      return { view: seen, work: work.pending(calm, acted) };
    },
    async find({ selector, visible }) {
      armed = true;
      return view.find(selector, visible);
    },
    async scrollOn(withImages) {
      return scroll.advance(withImages, drain);
    },
    matches: (selector) => [...view.matches(selector)],
    passwords: () => [...view.matches("input[type=password]")].map((input) => input.value),
    hasClosedRoots: view.hasClosedRoots,
    scrollBack: scroll.rewind,
    scroller: scroll.scroller,
    tallPanel: scroll.tallPanel,
  };
  Object.defineProperty(globalThis, "__afhttp", { value: Object.freeze(api) });
});

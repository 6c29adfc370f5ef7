// Visits the places where a scroll could bring more content, and no others: each visit costs a frame.
(function exploreScroll(work, view) {
  "use strict";
  const visited = new WeakMap();
  const origins = new Map();
  const witnesses = new Map();
  let panel = null;
  const root = () => document.scrollingElement ?? document.documentElement;
  const scrolls = (element) => element.scrollHeight > element.clientHeight + 20;
  const isPanel = (element) =>
    element !== root() && element.clientHeight > 40 && scrolls(element) && /auto|scroll/.test(getComputedStyle(element).overflowY);

  // The scrollers that some script listens to.
  function heard() {
    const found = new Set();
    const whole = globalThis.onscroll || document.onscroll || work.scrolled.has(globalThis) || work.scrolled.has(document);
    if (whole && scrolls(root())) found.add(root());
    for (const element of [...work.scrolled, ...view.current().listeners]) {
      if (element instanceof Element && element.isConnected && isPanel(element)) found.add(element);
    }
    return [...found];
  }

  function remember(scroller) {
    if (origins.has(scroller)) return;
    origins.set(scroller, scroller.scrollTop);
    const texts = [];
    const walker = document.createTreeWalker(scroller === root() ? document.body : scroller, NodeFilter.SHOW_TEXT);
    const placeholders = new Set(view.current().strong.map(([element]) => element));
    while (texts.length < 400 && walker.nextNode()) {
      const node = walker.currentNode;
      if (node.data.trim().length > 1 && !placeholders.has(node.parentElement)) texts.push([node, node.data]);
    }
    witnesses.set(scroller, texts);
  }

  // Whether rows that were there before the scroll have been taken away, or rewritten.
  function recycles() {
    for (const [scroller, texts] of witnesses) {
      const gone = texts.filter(([node, data]) => !node.isConnected || node.data !== data);
      if (gone.length < 4) continue;
      const present = scroller.textContent;
      if (gone.filter(([, data]) => !present.includes(data)).length >= Math.max(4, texts.length / 3)) return true;
    }
    return [...document.querySelectorAll("[aria-rowcount]")].some(
      (grid) => Number(grid.getAttribute("aria-rowcount")) > grid.querySelectorAll("[role=row], tr").length,
    );
  }

  function scrollerOf(element) {
    for (let node = element.parentElement; node; node = node.parentElement) if (isPanel(node)) return node;
    return root();
  }

  // Where an element lies in what scrolls it. A sentinel that has moved since its visit has new rows above it.
  const depthOf = (element, scroller) => Math.round(element.getBoundingClientRect().top + scroller.scrollTop);

  function targets(withImages, listeners) {
    const page = view.current();
    const lazy = document.querySelectorAll(withImages ? "iframe[loading=lazy], img[loading=lazy]" : "iframe[loading=lazy]");
    const unfilled = listeners ? [...page.gaps, ...page.strong.map(([element]) => element)] : [];
    const waiting = listeners ? document.querySelectorAll("[data-src]:not([src^=http], [src^='/'])") : [];
    // Links are watched to prefetch them, and headings to highlight a table of contents.
    return [...work.watched.keys(), ...lazy, ...unfilled, ...waiting].filter(
      (element) => element.isConnected && !element.complete | !element.matches("[loading]") && !/^(?:a|h\d)$/.test(element.localName),
    );
  }

  function nextStop(withImages) {
    const scrollers = heard();
    let again = null;
    for (const element of targets(withImages, scrollers.length > 0)) {
      const visit = visited.get(element);
      if (!visit && element.checkVisibility()) {
        const scroller = scrollerOf(element);
        const go = () => element.scrollIntoView({ block: "center", behavior: "instant" });
        const seen = scroller === root() && view.inSight(element);
        visited.set(element, { scroller, depth: depthOf(element, scroller) });
        if (!seen) return { scroller, go };
      } else if (visit && !again && work.watched.has(element) && element.textContent.length < 80) {
        const depth = depthOf(element, visit.scroller);
        if (depth > visit.depth + 5 && visit.scroller.scrollHeight - depth < 2 * innerHeight + visit.scroller.getBoundingClientRect().top * (visit.scroller !== root())) {
          const go = async () => {
            visit.depth = depth;
            if (view.inSight(element)) {
              // An observer speaks only of a change, so the sentinel has to leave and come back.
              visit.scroller.scrollTo({ top: 0, behavior: "instant" });
              await work.nextFrame();
            }
            element.scrollIntoView({ block: "end", behavior: "instant" });
          };
          again = { scroller: visit.scroller, go, feed: true };
        }
      }
    }
    if (again) return again;
    const scroller = scrollers.find((candidate) => visited.get(candidate)?.height !== candidate.scrollHeight);
    if (!scroller) return null;
    const feed = visited.get(scroller)?.height !== undefined;
    visited.set(scroller, { scroller, depth: Infinity, height: scroller.scrollHeight });
    return { scroller, feed, go: () => scroller.scrollTo({ top: scroller.scrollHeight, behavior: "instant" }) };
  }

  const api = {
    // Goes on until a stop sets something off, which the host then waits for.
    async advance(withImages, drain) {
      for (let stops = 0; stops < 8; stops++) {
        const stop = nextStop(withImages);
        if (!stop) return { done: true, moved: stops > 0, recycles: recycles() };
        if (stops === 0 && work.watched.size) await work.nextFrame(); // Observers have to see the page as it is now.
        remember(stop.scroller);
        remember(root());
        const before = work.started + view.changes;
        await stop.go();
        await work.nextFrame();
        await drain();
        if (stop.feed || work.started + view.changes !== before) return { moved: true, feed: !!stop.feed };
      }
      return { moved: true };
    },
    async rewind() {
      if (!origins.size) return false;
      const before = work.started + view.changes;
      origins.forEach((top, scroller) => scroller.scrollTo({ top, behavior: "instant" }));
      origins.clear();
      witnesses.clear();
      await work.nextFrame();
      return work.started + view.changes !== before;
    },
    // What a turn of the wheel would move: the page, or else its main panel.
    scroller() {
      if (!scrolls(root())) api.tallPanel();
      return scrolls(root()) ? root() : (panel ?? root());
    },
    // How many pixels the panel that does the page's scrolling keeps out of sight.
    tallPanel(same) {
      const unseen = (element) => (element ? element.scrollHeight - element.clientHeight : 0);
      if (!same) panel = null;
      for (const element of same ? [] : document.querySelectorAll("body, body *")) {
        const large = element.clientHeight > innerHeight * 0.4 && element.clientWidth > innerWidth * 0.35;
        if (large && element.localName !== "textarea" && isPanel(element) && unseen(element) > unseen(panel)) panel = element;
      }
      return unseen(panel);
    },
  };
  return api;
});

// Measures what the frame shows: how much text of its own, and which signs that more is coming.
(function watchView(patterns, work, stir) {
  "use strict";
  const MAX_ELEMENTS = 6000;
  const SKIPPED = /^(?:script|style|noscript|template|head|option|datalist)$/;
  const MEDIA = /^(?:img|canvas|video|svg|embed|object|input|textarea|select)$/;
  const SLOT = /^(?:div|section|span|p|ul|ol|tbody|td|dd|pre|output|article|main|h[1-3]|b|strong)$|-/;
  const QUOTED = /^(?:a|button|pre|code|blockquote|label|summary)$/;
  const BUSY_STATES = "[data-state=loading], [data-status=loading], [data-loading=true], [data-test-script-state=running]";
  const TIME = /\d:\d\d|\d{10}/;
  const NativeObserver = MutationObserver;
  const styleOf = getComputedStyle.bind(globalThis);
  const now = performance.now.bind(performance);
  let compiled;
  const regex = (name) => (compiled ??= {})[name] ?? (compiled[name] = new RegExp(patterns[name], "i"));

  const CHANGES = { subtree: true, childList: true, characterData: true, attributes: true };
  let changes = 0;
  let observer;
  const observe = (root) => {
    observer ??= new NativeObserver((records) => {
      changes++;
      for (const record of records.length < 200 ? records : []) {
        for (const node of record.addedNodes) if (node.localName === "script" && node.src) awaitScript(node);
      }
      stir();
    });
    observer.observe(root, CHANGES);
  };
  // Scripts added after parsing are compiled off the main thread, so their request ends before they run.
  function awaitScript(script) {
    if (script.noModule || !/^(?:|module|.*javascript)$/.test(script.type)) return;
    work.listen(script, ["load", "error"], work.begin("script", { url: script.src, patience: 500 }));
  }
  // Watching the parser would cost a record for each node, so the watch starts when it is done.
  work.listen(document, ["readystatechange"], () => observe(document) | stir());
  const roots = new WeakMap();
  let closedRoots = false;
  work.after(Element.prototype, "attachShadow", (root, host) => {
    closedRoots ||= root.mode === "closed";
    roots.set(host, root);
    observe(root);
  });
  const shadowOf = (element) => element.shadowRoot ?? roots.get(element);

  function childrenOf(node) {
    const assigned = node.localName === "slot" ? node.assignedNodes?.() : null;
    return assigned?.length ? assigned : (shadowOf(node) ?? node).childNodes;
  }
  const nameOf = (element) => `${element.getAttribute("id") ?? ""} ${element.getAttribute("class") ?? ""}`;
  const shown = (element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  function hasArea(element, least = 1) {
    const { width, height } = element.getBoundingClientRect();
    return width > least && height > least;
  }
  function inSight(element) {
    const { top, bottom } = element.getBoundingClientRect();
    return top < innerHeight && bottom >= 0;
  }
  const hash = (value, text) => {
    for (let i = 0; i < text.length; i++) value = (Math.imul(value, 31) + text.charCodeAt(i)) | 0;
    return value;
  };

  function survey() {
    const page = { text: 0, prose: 0, linked: 0, shape: 0, figures: 0, media: 0, strong: [], weak: [], gaps: [] };
    page.listeners = [];
    const chrome = new Set(document.querySelectorAll(patterns.chrome));
    const mounts = new Set(document.querySelectorAll(patterns.mounts));
    let budget = MAX_ELEMENTS;

    function readText(node, owner, place) {
      const text = node.data.trim();
      if (!text) return 0;
      const letters = text.replace(/[\s\d.,:…]+/g, "");
      page.shape = hash(page.shape, letters);
      if (letters.length < text.length && !TIME.test(text)) page.figures = hash(page.figures, text);
      if (text.length < 80 && !place.quoted && !place.chrome) {
        const trails = regex("ellipsis").test(text);
        const says = text.length < (trails ? 80 : 40) && regex("words").test(text);
        const slot = owner.id || owner.parentElement?.id || owner.matches("[role=status], [aria-live]");
        const alone = slot && (owner.id ? owner : (owner.parentElement ?? owner)).textContent.trim() === text;
        if ((trails && says) || (alone && (trails || (says && !place.heading)))) page.strong.push([owner, `"${text}"`]);
        else if (trails || (says && text.length < 25)) page.weak.push([owner, `"${text}"`]);
      }
      if (place.chrome) return text.length;
      // Counted in UTF-8 bytes, roughly, so that a sentence weighs about the same in any script.
      const size = /[\u0800-\uffff]/.test(text) ? text.length * 2 : text.length;
      page.text += size;
      if (place.link) page.linked += size;
      else if (!place.heading) page.prose += size;
      return size;
    }

    // Returns how much the element holds, with a picture or a control counting as one.
    function walk(element, outer) {
      const tag = element.localName;
      if (SKIPPED.test(tag)) return 0;
      if (budget-- < 0) {
        const size = element.textContent.length;
        page.text += size;
        page.prose += size;
        page.shape = hash(page.shape, String(size));
        return size;
      }
      const boxed = element.checkVisibility();
      if (!boxed && styleOf(element).display !== "contents") {
        if (element.id && !outer.chrome && !element.firstElementChild && !element.textContent) page.gaps.push(element);
        return 0;
      }
      const place = {
        chrome: outer.chrome || chrome.has(element),
        link: outer.link || tag === "a" || tag === "button",
        heading: outer.heading || /^h[1-6]$/.test(tag),
        quoted: outer.quoted || QUOTED.test(tag),
      };
      let held = 0;
      if (element.onscroll) page.listeners.push(element);
      if (element.shadowRoot && !roots.has(element)) roots.set(element, element.shadowRoot) && observe(element.shadowRoot);
      if (MEDIA.test(tag) || tag === "iframe") {
        held = 1;
        if (!place.chrome && tag !== "iframe" && hasArea(element, tag === "img" || tag === "svg" ? 150 : 1)) page.media++;
      }
      if (tag !== "textarea" && tag !== "iframe") {
        for (const child of childrenOf(element)) {
          if (child.nodeType === 3) held += readText(child, element, place);
          else if (child.nodeType === 1) held += walk(child, place);
        }
      }
      if (held < 80 && !place.chrome) judge(element, tag, held, place);
      if (held < 2 && !place.quoted) {
        // A status icon says it in its label, and often sits in the header.
        const label = element.getAttribute("aria-label") ?? element.getAttribute("alt");
        if (label && regex("ellipsis").test(label) && regex("words").test(label)) page.strong.push([element, `"${label}"`]);
      }
      return held;
    }

    function judge(element, tag, held, place) {
      // A heading's id is made of its words.
      const name = /^h\d$/.test(tag) ? (element.getAttribute("class") ?? "") : nameOf(element);
      if (regex("adverts").test(name)) return;
      page.slots ||= !!element.id && !place.heading && !place.quoted && SLOT.test(tag);
      const bar = tag === "progress" || element.getAttribute("role") === "progressbar";
      const measured = element.hasAttribute("value") || element.hasAttribute("aria-valuenow");
      // A pulsing dot says that something is live.
      const innocent = () => tag === "img" || (name.includes("animate-pulse") && element.offsetWidth <= 16);
      const named = regex("names").test(`${name} ${tag}`) && !regex("falseNames").test(name) && !innocent();
      if (element.getAttribute("aria-busy") === "true" || (bar && !measured) || (named && hasArea(element))) {
        page.strong.push([element, `<${tag}> ${name.trim().slice(0, 60)}`.trim()]);
      } else if (bar) page.slots = true;
      else if (!held && mounts.has(element)) page.gaps.push((page.mount = element));
      else if (!held && !place.quoted && SLOT.test(tag) && !element.firstElementChild) {
        const lazy = element.getAttributeNames().some((attribute) => attribute.startsWith("data-"));
        if (element.id || /^(?:tbody|ul|ol)$|-/.test(tag) || (lazy && tag !== "span")) page.gaps.push(element);
      }
    }

    for (const element of document.querySelectorAll(BUSY_STATES)) page.strong.push([element, "a busy state"]);
    if (document.documentElement) walk(document.body ?? document.documentElement, {});
    page.prose += Math.max(0, page.linked - 300); // A few links are a menu; a great many are the content.
    return page;
  }

  let last = null;
  let surveyed = { at: -1, changes: -1, cost: 0 };
  function current() {
    // A stylesheet or an animation can change the picture with no mutation, so a survey also goes stale with age.
    const fresh = changes === surveyed.changes && now() - surveyed.at < 100 + surveyed.cost * 10;
    if (!fresh || document.readyState === "loading") {
      const start = now();
      last = survey();
      surveyed = { at: now(), changes, cost: now() - start };
    }
    return last;
  }

  function* matches(selector, root = document) {
    yield* root.querySelectorAll(selector);
    for (const host of root.querySelectorAll("*")) if (shadowOf(host)) yield* matches(selector, shadowOf(host));
  }
  function find(selector, visible) {
    for (const match of matches(selector)) if (!visible || (shown(match) && hasArea(match, 0))) return true;
    return false;
  }

  function spins(animation) {
    const { target } = animation.effect ?? {};
    const endless = animation.playState === "running" && animation.effect?.getTiming().iterations === Infinity;
    return endless && target && !target.textContent.trim() && !target.closest(patterns.chrome);
  }

  return {
    find,
    matches,
    current,
    inSight,
    hasClosedRoots: () => closedRoots,
    get changes() {
      return changes;
    },
    measure(expected) {
      const page = current();
      const thin = page.prose < 200;
      // A placeholder out of sight may be waiting for a scroll, and is judged when the scroll gets there.
      const listening = work.scrolled.size + page.listeners.length > 0 || !!(globalThis.onscroll ?? document.onscroll);
      const lazy = listening || work.watched.size > 0;
      const signs = [...page.strong, ...(thin ? page.weak : [])]
        .filter(([element]) => shown(element) && (!lazy || inSight(element)))
        .map(([, label]) => label);
      if (page.mount && page.prose < 400) signs.push("an empty mount point");
      if (page.prose < 32 && document.getAnimations?.().some(spins)) signs.push("a spinning animation");
      if (expected.some((selector) => !find(selector, false))) signs.push("no match for the selector");
      return {
        text: page.text,
        prose: page.prose,
        shape: page.shape,
        figures: page.figures,
        media: page.media,
        signs: signs.slice(0, 5),
        gaps: page.gaps.length > 0,
        slots: !!page.slots,
        scripted: work.started > 0 || document.scripts.length > 0,
        tiny: innerWidth < 50 || innerHeight < 20,
        scrolls: lazy || !!document.querySelector("[loading=lazy], [aria-rowcount]"),
        cost: surveyed.cost,
      };
    },
  };
});

// The best matches in this frame, as an array with their `rank`.
(function locate([by, value]) {
  const within = (root, selector) => [
    ...root.querySelectorAll(selector),
    ...[...root.querySelectorAll("*")].flatMap(({ shadowRoot }) => (shadowRoot ? within(shadowRoot, selector) : [])),
  ];
  const all = (selector) => globalThis.__afhttp?.matches(selector) ?? within(document, selector);
  const tidy = (text) => text.replace(/\s+/g, " ").trim();
  const wanted = tidy(value);
  const closeness = (text) => (text === wanted ? 3 : text.toLowerCase() === wanted.toLowerCase() ? 2 : +text.toLowerCase().includes(wanted.toLowerCase()));
  const seen = (element) => innerWidth > 0 && element.checkVisibility({ visibilityProperty: true });
  let scored;
  if (by === "all") return Object.assign(all(value), { rank: 1 });
  if (by === "css") scored = all(value).map((element) => [element, 1]);
  else if (by === "testid") scored = all("[data-testid]").map((element) => [element, +(element.dataset.testid === value)]);
  else if (by === "placeholder") scored = all("[placeholder]").map((element) => [element, closeness(tidy(element.getAttribute("placeholder")))]);
  else {
    // `textContent` includes the source of scripts and styles, so whatever holds one is read piece by piece.
    const sources = new Set(all("script, style, noscript"));
    const mixed = new Set();
    for (let node of sources) while ((node = node.parentElement) && !mixed.has(node)) mixed.add(node);
    const wordsOf = (node) =>
      sources.has(node) || node.nodeType === Node.COMMENT_NODE ? "" : mixed.has(node) ? [...node.childNodes].map(wordsOf).join("") : node.textContent;
    const textOf = (element) => (element.matches("input:is([type=submit], [type=button])") ? element.value : wordsOf(element));
    const holders = all("body, :not(html, head, head *, script, style, noscript, option)").filter((element) => closeness(tidy(textOf(element))));
    const outer = new Set(holders.map((element) => element.parentElement));
    scored = holders.filter((element) => !outer.has(element)).map((element) => [element, closeness(tidy(textOf(element)))]);
  }
  scored = scored.filter(([, score]) => score).map(([element, score]) => [element, score + (seen(element) ? 10 : 0)]);
  const rank = scored.reduce((most, [, score]) => Math.max(most, score), 0);
  return Object.assign(scored.filter(([, score]) => score === rank).map(([element]) => element), { rank });
});

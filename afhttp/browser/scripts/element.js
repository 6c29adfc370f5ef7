// What the host asks of one element, which is `this`.
(function element(method, ...parameters) {
  const self = this;
  const GUARD = Symbol.for("afhttp.guard");
  const FIELDS = "input, textarea, select";
  // A hidden tab draws no frames. A timer that was left running would count as the page's own work.
  const frame = () =>
    new Promise((resolve) => {
      if (globalThis.matchMedia?.("(scripting: none)").matches) return resolve(); // A sandbox runs no callbacks.
      const timer = setTimeout(resolve, 100);
      requestAnimationFrame(() => resolve(clearTimeout(timer)));
    });
  // An IntersectionObserver is told of a scroll after the frame that shows it.
  const scrolled = () => frame().then(frame);
  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host;
  const ancestry = (node) => (node ? [node, ...ancestry(parentOf(node))] : []);
  const hasSize = (node) => [...node.getClientRects()].some(({ width, height }) => width > 1 && height > 1);
  const boxOf = (node) => {
    if (getComputedStyle(node).display !== "contents") return node;
    return [...node.querySelectorAll("*")].find(hasSize) ?? node;
  };
  const visible = (node) => node.isConnected && boxOf(node).checkVisibility({ visibilityProperty: true }) && hasSize(boxOf(node));
  // A row or a card is more than the one field in it, and may be clicked whatever that field's state.
  const isField = (node) => node.shadowRoot || node.closest("label") || !node.textContent.trim();
  const disabled = (node) =>
    (isField(node) ? control(node) : node).matches(":disabled") ||
    ancestry(node).some((outer) => outer.matches(":disabled:not(fieldset), [aria-disabled=true]"));
  const describe = (node) => {
    const mark = node.getAttribute("id") ? `#${node.getAttribute("id")}` : node.classList.length ? `.${node.classList[0]}` : "";
    const text = (node.getAttribute("aria-label") ?? node.textContent).replace(/\s+/g, " ").trim().slice(0, 60);
    return `<${node.localName}${mark}>${text && ` "${text}"`}`;
  };

  // The field that a label, or a wrapper with one field in it, stands for.
  function control(node) {
    if (node.matches(FIELDS) || node.isContentEditable || node.hasAttribute("aria-checked")) return node;
    const inner = (node.shadowRoot ?? node).querySelectorAll(`:is(${FIELDS}):not([type=hidden]), [contenteditable=true]`);
    return node.closest("label, button, a[href]")?.control ?? (inner.length === 1 ? inner[0] : node);
  }

  // A styled checkbox hides its input, and a person clicks what is drawn in its place.
  function face() {
    if (!self.matches("input, textarea, [role=textbox]") || (visible(self) && getComputedStyle(self).pointerEvents !== "none" && self.getBoundingClientRect().right > 0)) return self;
    const masked = /^(?:checkbox|radio|file)$/.test(self.type) || self.checkVisibility();
    return (masked && [...(self.labels ?? []), ...(self.checkVisibility() ? ancestry(self).slice(1, 4) : [])].find(visible)) || self;
  }

  // What is on top at a point, if that is not the element, a part of it, or the decoration of its own widget.
  function cover(target, x, y) {
    let top = target.getRootNode().elementFromPoint(x, y);
    for (let inner; top?.shadowRoot && (inner = top.shadowRoot.elementFromPoint(x, y)) && inner !== top; ) top = inner;
    if (!top) return document.documentElement;
    const line = ancestry(top);
    if (line.includes(target) || line.some((node) => [...(self.labels ?? [])].includes(node))) return null;
    // Slotted text is reported as its host, and a closed root does not say what is slotted where.
    const host = target.getRootNode().host;
    if (host && (top === host || host.contains(top)) && target.querySelector("slot")) return null;
    const widget = self.matches(FIELDS) && ancestry(target).slice(1, 4).find((node) => line.includes(node));
    const own = widget && widget !== top && widget.offsetHeight < 80 && top.offsetHeight < 80 && !top.closest(`a, button, ${FIELDS}`);
    return own ? null : top;
  }

  function points(target) {
    const found = [];
    for (const rect of target.getClientRects()) {
      const [left, top] = [Math.max(rect.left, 0), Math.max(rect.top, 0)];
      const [width, height] = [Math.min(rect.right, innerWidth) - left, Math.min(rect.bottom, innerHeight) - top];
      if (width < 1 || height < 1) continue;
      for (const [across, down] of [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85]]) {
        found.push([left + width * across, top + height * down]);
      }
    }
    return found;
  }

  // Judges the press when it comes, and the release. From the first that would reach something else, all is swallowed.
  function arm(target) {
    globalThis[GUARD]?.stop();
    const types = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "dblclick", "change", "blur"];
    const guard = { target, stop: () => types.forEach((type) => removeEventListener(type, judge, true)) };
    const missAt = ([x, y]) => (target.isConnected ? cover(target, x, y) : target);
    function judge(event) {
      if (!event.isTrusted) return;
      if (event.type === "change" || event.type === "blur") {
        // The press has been handled, and left the target in place. Whatever now displaces it is another field's doing.
        if (guard.point && !guard.released && event.target !== globalThis) guard.bystander ??= guard.pressed.isConnected && !disabled(self) && !missAt(guard.point);
        return;
      }
      const path = event.composedPath();
      guard.pressed ??= path[0];
      if (event.type === "click" && (path[0] === guard.pressed || path.includes(target))) guard.clicked = true;
      if (guard.missed === undefined) guard.missed = missAt((guard.point = [event.clientX, event.clientY]));
      else if (!guard.missed && !guard.released && event.type.endsWith("up")) {
        // A menu that the press itself opens may cover its button, or replace it. That is a click that has landed.
        guard.released = true;
        const point = [event.clientX, event.clientY];
        if (guard.bystander || hasLeft(target, point)) guard.missed = missAt(point);
      }
      if (!guard.missed) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    }
    types.forEach((type) => addEventListener(type, judge, true));
    Object.defineProperty(globalThis, GUARD, { value: guard, configurable: true });
  }
  const hasLeft = (target, [x, y]) =>
    visible(target) && ![...target.getClientRects()].some(({ left, right, top, bottom }) => x >= left && x <= right && y >= top && y <= bottom);

  const announce = (field) => ["input", "change"].forEach((type) => field.dispatchEvent(new Event(type, { bubbles: true, composed: true })));
  const focused = (node) => node.getRootNode().activeElement === node || node.matches(":focus-within");
  const editingHost = (node) => (node.parentElement?.isContentEditable ? editingHost(node.parentElement) : node);

  const methods = {
    async aim(needsEnabled, guarded) {
      const target = boxOf(face());
      const problem = (obstacle, by) => ({ obstacle, self: describe(self), by: by && describe(by) });
      if (!self.isConnected) return problem("detached");
      if (!visible(target)) return problem("hidden");
      if (needsEnabled && disabled(self)) return problem("disabled");
      const clear = () => points(target).find(([x, y]) => !cover(target, x, y));
      const whole = ({ top, bottom }) => top >= 0 && bottom <= innerHeight;
      if (!whole(target.getBoundingClientRect()) || !clear() || globalThis !== globalThis.top) {
        for (const block of [globalThis === globalThis.top ? "center" : "nearest", "center", "end", "start"]) {
          target.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
          if (clear()) break;
        }
        await frame(); // The browser routes input to a frame by what it last drew.
        if (globalThis !== globalThis.top) await frame();
      }
      const line = ancestry(target);
      if (document.getAnimations().some((running) => running.playState === "running" && line.includes(running.effect?.target))) {
        const before = JSON.stringify(target.getBoundingClientRect());
        await frame();
        await frame();
        const ending = document.getAnimations().some(({ effect }) => line.includes(effect?.target) && effect.getComputedTiming().endTime < Infinity);
        if (ending && before !== JSON.stringify(target.getBoundingClientRect())) return problem("moving");
      }
      const [first] = points(target);
      const point = clear();
      if (!point) return first ? problem("covered", cover(target, ...first)) : problem("outside");
      if (guarded) arm(target);
      return { x: point[0], y: point[1], self: describe(self) };
    },
    // A point in this frame element's document, as a point in its own.
    origin(x, y) {
      const rect = self.getBoundingClientRect();
      const style = getComputedStyle(self);
      const scale = rect.width / self.offsetWidth;
      return {
        x: rect.left + (self.clientLeft + parseFloat(style.paddingLeft) + x) * scale,
        y: rect.top + (self.clientTop + parseFloat(style.paddingTop) + y) * scale,
      };
    },
    through(x, y) {
      const point = methods.origin(x, y);
      const by = cover(self, point.x, point.y);
      return by ? { obstacle: "covered", by: describe(by) } : point;
    },
    // How far to move the pointer, if the press has moved its target.
    drift() {
      const { target, point, missed } = globalThis[GUARD] ?? {};
      const next = point && !missed && hasLeft(target, point) && points(target).find(([x, y]) => !cover(target, x, y));
      return next ? [next[0] - point[0], next[1] - point[1]] : [0, 0];
    },
    verdict() {
      const guard = globalThis[GUARD];
      guard?.stop();
      // No press was seen if the page's own listener came first and stopped it; the pointer is then on the element.
      const landed = !guard || guard.missed === null || (guard.missed === undefined && (!self.isConnected || face().matches(":hover")));
      // Leaving a field may disable or redraw the button under the pointer, and then the browser makes no click.
      const lost = guard?.bystander && !guard.clicked;
      return landed && !lost ? null : { obstacle: self.isConnected ? "moving" : "detached", self: describe(self) };
    },
    centre() {
      self.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
      const { x, y, width, height } = self.getBoundingClientRect();
      return [x + width / 2, y + height / 2];
    },
    async scrollTo() {
      boxOf(face()).scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
      await scrolled();
    },
    scrollBy(across, down, pixels) {
      const [left, top] = [self.scrollLeft, self.scrollTop];
      const step = pixels ?? Math.round((down ? Math.min(self.clientHeight, innerHeight) : self.clientWidth) * 0.85);
      self.scrollBy({ left: across * step, top: down * step, behavior: "instant" });
      const moved = Math.round(Math.abs(self.scrollLeft - left + self.scrollTop - top));
      return scrolled().then(() => ({ moved_px: moved, x: Math.round(self.scrollLeft), y: Math.round(self.scrollTop), height_px: self.scrollHeight }));
    },
    control: () => control(self),
    kind() {
      const typed = self.matches("textarea, input:not([type=checkbox], [type=radio], [type=file], [type=submit], [type=button], [type=reset], [type=image])");
      const picked = typed && /^(?:date|time|datetime-local|month|week|color|range)$/.test(self.type);
      const kind = picked ? "picked" : typed || self.isContentEditable || self.editContext ? "text" : self.matches("input") ? self.type : self.localName;
      return { kind, self: describe(self), readOnly: !!self.readOnly, multiple: !!self.multiple, attributes: Object.fromEntries(["type", "name", "id", "autocomplete"].map((name) => [name, (name === "type" ? self.type : self.getAttribute(name)) ?? ""])), labels: [self.ariaLabel, self.placeholder, ...[...(self.labels ?? []), ...(self.ariaLabelledByElements ?? [])].map((label) => label.textContent)].filter(Boolean), rich: !self.matches(FIELDS) || face() !== self };
    },
    focus(selection) {
      const field = self.isContentEditable ? editingHost(self) : self;
      const had = focused(field);
      field.focus();
      if (selection === "all" && self.select) self.select();
      else if (selection && self.isContentEditable && (selection === "all" || !had)) {
        getSelection().selectAllChildren(self);
        if (selection === "end") getSelection().collapseToEnd();
      }
      return { focused: focused(field), had };
    },
    setValue(text) {
      // Through the prototype, or React would take the new value for the one that it already knows.
      Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(self, text);
      announce(self);
    },
    holdsFocus: () => self.isConnected && focused(self) && self.matches(FIELDS) && face() === self,
    choose(wanted) {
      const options = [...self.options];
      const tidy = (text) => text.replace(/\s+/g, " ").trim().toLowerCase();
      // The label comes first, since that is what the caller has seen: "2" may be the value of the option that reads "3".
      const find = (choice) =>
        options.find(({ label }) => label === choice) ?? options.find(({ value }) => value === choice) ?? options.find(({ label }) => tidy(label) === tidy(choice));
      const chosen = wanted.map(find);
      if (chosen.includes(undefined)) return { missing: wanted[chosen.indexOf(undefined)], labels: options.map(({ label }) => label) };
      if (chosen.some((option) => option.matches(":disabled"))) return { obstacle: "disabled", self: "that option" };
      self.focus();
      options.forEach((option) => (option.selected = chosen.includes(option)));
      announce(self);
      return { values: chosen.map(({ value }) => value) };
    },
    // In a list that takes several choices, a second click would undo one.
    isTicked: () => self.matches("[aria-multiselectable=true] :is([aria-selected=true], [aria-checked=true])"),
    checked() {
      const field = control(self);
      const said = field.getAttribute("aria-checked") ?? field.getAttribute("aria-pressed");
      return field.matches("input:is([type=checkbox], [type=radio])") ? field.checked : said === null ? null : said === "true";
    },
    value() {
      const field = control(self);
      if (field.localName === "select" && field.multiple) return [...field.selectedOptions].map(({ value }) => value);
      return field.isContentEditable ? field.innerText.replace(/\n$/, "") : (field.value ?? null);
    },
    text: () => self.innerText ?? self.textContent,
    html: () => self.innerHTML,
    attr: (name) => self.getAttribute(name),
    box() {
      const { x, y, width, height } = boxOf(self).getBoundingClientRect();
      return { x, y, width, height };
    },
    // How much of each side a scrolling panel cuts off: left, top, right and bottom.
    cut() {
      const own = boxOf(self).getBoundingClientRect();
      const floats = /absolute|fixed/.test(getComputedStyle(self).position);
      const panels = ancestry(self).slice(1).filter((node) => !floats && !node.matches("html, body") && /auto|scroll/.test(getComputedStyle(node).overflow));
      const most = (side, sign) => Math.max(0, ...panels.map((node) => sign * (node.getBoundingClientRect()[side] - own[side])));
      return [most("left", 1), most("top", 1), most("right", -1), most("bottom", -1)];
    },
    visible: () => visible(face()),
    enabled: () => !disabled(self),
    path() {
      const root = self.getRootNode();
      const own = (node) => [
        node.id && !/\d{2}|:/.test(node.id) && `#${CSS.escape(node.id)}`,
        ...["data-testid", "name"].map((name) => node.getAttribute(name) && `${node.localName}[${name}="${CSS.escape(node.getAttribute(name))}"]`),
      ].find((selector) => selector && root.querySelectorAll(selector).length === 1);
      // A form's field named `children` hides the property.
      const place = (node) => [...node.parentNode.childNodes].filter((other) => other.nodeType === Node.ELEMENT_NODE).indexOf(node) + 1;
      const step = (node) => `${CSS.escape(node.localName)}:nth-child(${place(node)})`;
      const climb = (node) => own(node) ?? (node.parentElement ? `${climb(node.parentElement)} > ${step(node)}` : step(node));
      return climb(self);
    },
    stillReads(levels, text, label) {
      const row = ancestry(self)[levels];
      const values = [...(row?.querySelectorAll("input, img") ?? [])].map((node) => (node.matches("img") ? node.alt || node.getAttribute("src") : /^(?:checkbox|radio)$/.test(node.type) ? "" : node.value));
      return (self.getAttribute("aria-label") ?? "") === label && `${row?.textContent}${values.join("")}`.replace(/\s+/g, "") === text;
    },
    connected: () => self.isConnected,
    opensList: () => !!self.closest("[role=combobox], [role=listbox], [aria-haspopup]"),
    listIsOpen: () => !!self.closest("[role=listbox], [aria-expanded=true]"),
    describe: () => describe(self),
  };
  return methods[method](...parameters);
});

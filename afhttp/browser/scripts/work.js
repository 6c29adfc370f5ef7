// Keeps count of what the page has still to do, apart from requests, which the host sees for itself.
// Built-ins are wrapped in proxies, so they keep their names, their lengths and their native look.
(function trackWork(patterns, stir) {
  "use strict";
  const { apply, construct } = Reflect;
  const now = performance.now.bind(performance);
  const nativeTimeout = setTimeout.bind(globalThis);
  const nativeFrame = requestAnimationFrame.bind(globalThis);
  const { addEventListener } = EventTarget.prototype;
  const { postMessage } = MessagePort.prototype;
  const { toString } = Function.prototype;
  const settled = Promise.prototype.finally;
  const NativePromise = Promise;
  const NativeChannel = MessageChannel;
  const overwrites = new RegExp(patterns.writes);
  const writes = new RegExp(`${patterns.writes}|\\.append(?:Child)?\\(`);
  const listen = (target, types, listener) => types.forEach((type) => apply(addEventListener, target, [type, listener]));

  const wrap = (owner, name, call) => {
    if (typeof owner?.[name] === "function") owner[name] = new Proxy(owner[name], { apply: call });
  };
  const after = (owner, name, observe) =>
    wrap(owner, name, (original, self, args) => {
      const result = apply(original, self, args);
      observe(result, self, args);
      return result;
    });

  let serial = 0;
  const jobs = new Map();
  function begin(label, details) {
    const id = ++serial;
    jobs.set(id, { id, label, began: now(), ...details });
    return () => jobs.delete(id) && stir();
  }

  // Timers. One that keeps coming back is a clock, unless its code shows that it means to stop.
  const timers = new Map();
  const firings = new Map();
  const traits = new WeakMap();
  let running = null;
  const CLEARS = /\.(?:innerHTML|textContent|innerText)\s*=\s*(?:''|"")(?=\s*(?:[;,)}]|$))/g;
  const judge = (source) => ({
    key: source.slice(0, 200),
    writes: writes.test(source.replace(CLEARS, "")),
    onlyClears: source.search(CLEARS) >= 0 && !/[;,]\s*\w/.test(source),
    replaces: overwrites.test(source),
    navigates: /\blocation(?:\.href)?\s*=(?!=)|\blocation\.(?:replace|assign)\(/.test(source),
    stops: source.includes("clearInterval"),
    lowersFlag: /\b([\w$]+)\s*(?:\)|&&)[^]{0,300}?\b\1\s*=\s*(?:false|!1)\b/.test(source.slice(0, 500)),
  });
  function traitsOf(callback) {
    if (!traits.has(callback)) {
      const source = apply(toString, callback, []).slice(0, 2000);
      const rearms = !!callback.name && source.includes(`setTimeout(${callback.name},`) && !/\bif\b|\?|&&/.test(source);
      traits.set(callback, { ...judge(source), rearms });
    }
    return traits.get(callback);
  }
  function schedule(repeating) {
    return (original, self, args) => {
      const [callback, delay] = args;
      const period = Math.max(0, typeof delay === "object" ? 0 : Number(delay) | 0);
      if (typeof callback !== "function") {
        const handle = apply(original, self, args);
        timers.set(handle, { id: ++serial, began: now(), period, due: now() + period, fired: 0, repeating, ...judge(String(callback)) });
        nativeTimeout(() => timers.delete(handle) && stir(), period);
        return handle;
      }
      const known = traitsOf(callback);
      const key = period + known.key;
      // One that a scroll or a key sets off each time is no loop.
      const fired = repeating || globalThis.event instanceof UIEvent || globalThis.event?.type === "scroll" ? 0 : (firings.get(key) ?? 0);
      const loops = known.rearms || fired >= 3 || (running === callback && period > 0);
      const timer = { ...known, id: ++serial, began: now(), period, due: now() + period, fired, repeating: repeating || loops };
      args[0] = function (...parameters) {
        if (repeating) timer.due = now() + period;
        else {
          timers.delete(handle);
          if (firings.size > 2000) firings.clear();
          firings.set(key, fired + 1);
        }
        const { prompted } = timer;
        timer.prompted = null;
        timer.fired++;
        running = callback;
        try {
          return apply(callback, this, parameters);
        } finally {
          running = null;
          if (!timer.repeating || timer.fired === 1 || prompted) stir();
        }
      };
      const handle = apply(original, self, args);
      timers.set(handle, timer);
      return handle;
    };
  }
  wrap(globalThis, "setTimeout", schedule(false));
  wrap(globalThis, "setInterval", schedule(true));
  for (const name of ["clearTimeout", "clearInterval"]) {
    after(globalThis, name, (_, __, [handle]) => timers.delete(Number(handle)) && stir());
  }

  // Frame and idle callbacks. A chain of more than a few is an animation.
  function trackCallbacks(request, cancel, label) {
    const waiting = new Map();
    let depth = 0;
    wrap(globalThis, request, (original, self, args) => {
      const [callback] = args;
      if (typeof callback !== "function") return apply(original, self, args);
      const own = depth + 1;
      args[0] = function (...parameters) {
        waiting.delete(handle);
        depth = own;
        try {
          return apply(callback, this, parameters);
        } finally {
          // `await` on a frame asks for the next one in a microtask, which still belongs to this chain.
          nativeTimeout(() => depth === own && (depth = 0));
          if (own <= 4) stir();
        }
      };
      const handle = apply(original, self, args);
      waiting.set(handle, own);
      return handle;
    });
    after(globalThis, cancel, (_, __, [handle]) => waiting.delete(handle));
    return () => {
      const depths = [...waiting.values()];
      const found = depths.some((own) => own <= 4) ? [{ id: label, label, patience: 500 }] : [];
      return depths.some((own) => own > 4) ? [...found, { id: `${label}s`, label: `${label} loop`, period: 17 }] : found;
    };
  }
  const frames = trackCallbacks("requestAnimationFrame", "cancelAnimationFrame", "animation frame");
  const idles = trackCallbacks("requestIdleCallback", "cancelIdleCallback", "idle callback");

  // Promises that settle off the main thread. The page gets a derived one, so an unhandled rejection stays unhandled.
  const promised = [
    [globalThis.Response?.prototype, "json text arrayBuffer blob bytes formData", null],
    [Blob.prototype, "text arrayBuffer bytes", "file read"],
    [globalThis.WebAssembly, "compile compileStreaming instantiate instantiateStreaming", "WebAssembly"],
    [globalThis.SubtleCrypto?.prototype, "decrypt deriveBits deriveKey digest encrypt generateKey importKey", "crypto"],
    [globalThis.CacheStorage?.prototype, "open match keys has", "cache"],
    [globalThis.Cache?.prototype, "match matchAll put add addAll keys", "cache"],
    [globalThis.ServiceWorkerContainer?.prototype, "register getRegistration getRegistrations", "service worker"],
    [globalThis.Scheduler?.prototype, "postTask", "scheduled task"],
  ];
  for (const [owner, names, label] of promised) {
    for (const name of names.split(" ")) {
      wrap(owner, name, (original, self, args) => {
        const result = apply(original, self, args);
        return apply(settled, result, [begin(label ?? "response body", label ? {} : { patience: 100 })]);
      });
    }
  }

  after(globalThis.IDBFactory?.prototype, "open", (request) =>
    listen(request, ["success", "error", "blocked"], begin("IndexedDB")),
  );
  after(globalThis.IDBDatabase?.prototype, "transaction", (transaction) =>
    listen(transaction, ["complete", "abort"], begin("IndexedDB")),
  );
  for (const name of ["readAsText", "readAsArrayBuffer", "readAsDataURL"]) {
    after(FileReader.prototype, name, (_, reader) => listen(reader, ["loadend"], begin("file read")));
  }

  // A worker owes an answer from its start, and again after each message to it. Once it has answered it may say more.
  const owed = new WeakMap();
  const ask = (worker) => owed.has(worker) || owed.set(worker, begin("worker"));
  const lives = new WeakMap();
  for (const name of ["Worker", "SharedWorker"]) {
    if (!globalThis[name]) continue;
    const wrapped = new Proxy(globalThis[name], {
      construct(original, args, target) {
        const worker = construct(original, args, target === wrapped ? original : target);
        const port = worker.port ?? worker;
        const answered = () => owed.get(port)?.() | owed.delete(port);
        ask(port);
        lives.set(port, begin("worker", { period: 150, stream: true }));
        listen(port, ["message"], answered);
        listen(worker, ["error"], () => answered() | lives.get(port)());
        return worker;
      },
    });
    globalThis[name].prototype.constructor = globalThis[name] = wrapped;
  }
  after(globalThis.Worker?.prototype, "postMessage", (_, worker) => ask(worker));
  after(globalThis.Worker?.prototype, "terminate", (_, worker) => owed.get(worker)?.() | lives.get(worker)?.());
  after(MessagePort.prototype, "postMessage", (_, port) => (lives.has(port) && ask(port)) | stir());
  listen(globalThis, ["message"], stir);

  // Observers first report on the next frame. What an IntersectionObserver watches is also where to scroll.
  const watched = new Map();
  let awaitingFrame = false;
  function awaitFrame() {
    if (awaitingFrame) return;
    awaitingFrame = true;
    const end = begin("first frame", { patience: 500 });
    nativeFrame(() => nativeTimeout(() => nativeTimeout(() => (awaitingFrame = false) | end())));
  }
  const intersection = IntersectionObserver.prototype;
  after(intersection, "observe", (_, observer, [target]) => watched.set(target, observer) && awaitFrame());
  after(intersection, "unobserve", (_, __, [target]) => watched.delete(target));
  after(intersection, "disconnect", (_, observer) => watched.forEach((by, key) => by === observer && watched.delete(key)));
  after(ResizeObserver.prototype, "observe", awaitFrame);

  const scrolled = new Set();
  let wantsLoad = false;
  after(EventTarget.prototype, "addEventListener", (_, target, [type]) => {
    if ((type === "scroll" || type === "scrollend") && scrolled.size < 500) scrolled.add(target ?? globalThis);
    else if ((type === "load" || type === "pageshow") && (target ?? globalThis) === globalThis) wantsLoad = true;
  });

  // A scroll handler may only raise a flag, and leave the work to the loop that lowers it.
  function promptLoops({ target }) {
    const heard = (scrolled.size || globalThis.onscroll) && (target.scrollTop ?? scrollY) > 0;
    for (const timer of heard ? timers.values() : []) {
      if (timer.repeating && timer.lowersFlag && timer.period <= 500) timer.prompted ??= { id: ++serial, began: now() };
    }
  }
  apply(addEventListener, globalThis, ["scroll", promptLoops, true]);

  let channel;
  const turns = [];
  return {
    watched,
    scrolled,
    after,
    begin,
    listen,
    forgetLoops: () => firings.clear(),
    get started() {
      return serial;
    },
    nextTask: () =>
      new NativePromise((resolve) => {
        if (!channel) (channel = new NativeChannel()).port1.onmessage = () => turns.shift()();
        turns.push(resolve);
        apply(postMessage, channel.port2, [0]);
      }),
    nextFrame: () =>
      new NativePromise((resolve) => {
        nativeFrame(() => nativeTimeout(resolve));
        nativeTimeout(resolve, 100); // A frame that is out of sight is never drawn.
      }),
    pending(calm, fades) {
      const found = [...jobs.values(), ...frames(), ...idles()];
      const time = now();
      for (const { id, began, period, due, fired, repeating, stops, writes, replaces, navigates, prompted, onlyClears } of timers.values()) {
        if (fades && onlyClears && period >= 1000) continue; // It takes away a message that the caller has yet to read.
        if (prompted) found.push({ ...prompted, label: "a loop that watches the scroll", dueIn: due - time });
        const loop = repeating && !stops ? { period, untried: !fired } : {};
        found.push({ id, began, label: `${repeating ? "interval" : "timer"} ${period} ms`, dueIn: due - time, writes, replaces, navigates, ...loop });
      }
      // What fades in is not yet in a snapshot, and what fades out still is.
      for (const { effect, playState } of fades ? document.getAnimations() : []) {
        const fading = playState === "running" && effect?.getKeyframes().some((frame) => "opacity" in frame);
        if (fading && effect.getComputedTiming().endTime <= 1000 && effect.target?.textContent.trim()) {
          found.push({ id: "fade", label: "a fade", patience: 1000 });
        }
      }
      for (const item of found) item.age = time - (item.began ?? time);
      if (globalThis.closed) found.push({ id: "closing", label: "the window to close", patience: 1000 });
      if (!calm) found.push({ id: "queue", label: "queued tasks" });
      if (document.readyState === "interactive") {
        found.push({ id: "load", label: "load event", unheeded: !wantsLoad && !globalThis.onload });
      }
      return found.length > 300 ? found.sort((a, b) => (a.dueIn ?? 0) - (b.dueIn ?? 0)).slice(0, 300) : found;
    },
  };
});

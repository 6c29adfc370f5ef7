// A script's value as JSON can carry it. A promise is awaited, and a node, a Map or a cycle is described.
(async function plain() {
  const convert = (value, above) => {
    if (typeof value === "bigint" || typeof value === "function" || typeof value === "symbol") return String(value);
    if (value === null || typeof value !== "object") return value ?? null;
    if (above.includes(value) || above.length > 30 || value === globalThis) return "[circular]";
    if (value instanceof Node) return value.outerHTML ?? value.textContent;
    if (value instanceof Error || value instanceof RegExp) return String(value);
    if (typeof value.toJSON === "function" && !Array.isArray(value)) return value.toJSON();
    const inner = (item) => convert(item, [...above, value]);
    if (Symbol.iterator in value && !(value instanceof Map)) return Array.from(value, inner);
    return Object.fromEntries([...(value instanceof Map ? value : Object.entries(value))].map(([key, item]) => [key, inner(item)]));
  };
  return convert(await this, []);
});

// Reads or changes this document's localStorage or sessionStorage.
(function webStorage(name, action, key, value) {
  const area = globalThis[name];
  if (action === "set") area.setItem(key, value);
  else if (action === "remove") area.removeItem(key);
  else if (action === "clear") area.clear();
  else if (action === "add" || (action === "seed" && location.origin === key && !area.length)) {
    for (const [item, text] of Object.entries(value)) area.setItem(item, text);
  } else if (action === "get") {
    if (key !== null) return area.getItem(key);
    return Object.fromEntries(Array.from({ length: area.length }, (_, index) => [area.key(index), area.getItem(area.key(index))]));
  }
  return null;
});

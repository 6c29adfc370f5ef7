(async function storage() {
  // A document with an opaque origin, such as about:blank, has no storage and throws when asked.
  const read = (name) => {
    try {
      const area = globalThis[name];
      return Array.from({ length: area.length }, (_, index) => [area.key(index), area.getItem(area.key(index))]);
    } catch {
      return [];
    }
  };
  const databases = await indexedDB.databases().catch(() => []);
  return { local: read("localStorage"), session: read("sessionStorage"), databases: databases.map(({ name }) => name) };
});

// Draws each ref at its element for one screenshot; an empty list removes them. The page's styles cannot reach in.
(function annotate(marks) {
  document.getElementById("afhttp-annotations")?.remove();
  if (!marks.length) return;
  const layer = Object.assign(document.createElement("div"), { id: "afhttp-annotations", popover: "manual" });
  layer.style.cssText = "all:initial;position:absolute;inset:0 auto auto 0;pointer-events:none";
  const root = layer.attachShadow({ mode: "closed" });
  for (const [ref, x, y, width, height] of marks) {
    const [box, label] = [document.createElement("div"), document.createElement("span")];
    box.style.cssText = `position:absolute;left:${x}px;top:${y}px;width:${width}px;height:${height}px;outline:2px solid #e11d48`;
    label.style.cssText = `position:absolute;left:-2px;top:${y < 14 ? height : -14}px;padding:0 3px;background:#e11d48;color:#fff;font:bold 11px/14px sans-serif`;
    label.textContent = ref;
    box.append(label);
    root.append(box);
  }
  document.documentElement.append(layer);
  layer.showPopover();
});

// A real display, drawn by the noVNC that is installed on the host.
import RFB from "./vnc/core/rfb.js";
import { $, setState, socketUrl, stayConnected } from "./frame.js";

const [CONTROL, V] = [0xffe3, 0x76];
let display;

// noVNC swallows the paste shortcut, and so would never learn what the person's own clipboard holds.
const isPaste = (event) => (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "v";
addEventListener("keydown", (event) => isPaste(event) && event.stopPropagation(), true);
addEventListener("paste", (event) => {
  display.clipboardPasteFrom(event.clipboardData.getData("text/plain"));
  display.sendKey(CONTROL, "ControlLeft", true);
  display.sendKey(V, "KeyV");
  display.sendKey(CONTROL, "ControlLeft", false);
});

stayConnected((status) => {
  display = new RFB($("stage"), socketUrl, { wsProtocols: ["binary"] });
  Object.assign(display, { resizeSession: true, scaleViewport: true, background: "none" });
  display.qualityLevel = Math.round((status.quality_percent * 9) / 100);
  display.addEventListener("connect", () => {
    setState("live");
    display.focus();
  });
  return new Promise((resolve) => display.addEventListener("disconnect", resolve));
});

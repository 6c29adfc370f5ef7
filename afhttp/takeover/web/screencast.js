// Draws a tab's frames, and sends the person's input back. Whatever comes from the page is set as text.
import { $, notice, setState, socketUrl, stayConnected } from "./frame.js";

const BUTTONS = ["left", "middle", "right"];
const MAC_COMMANDS = { a: "selectAll", c: "copy", x: "cut", z: "undo" };
const canvas = Object.assign(document.createElement("canvas"), { id: "screen", width: 1280, height: 720 });
// Keys, pasted text and composed text all arrive at a field that cannot be seen.
const keys = Object.assign(document.createElement("textarea"), { ariaLabel: "Keyboard", autocapitalize: "off", spellcheck: false });
$("stage").append(canvas, keys);

let socket;
let size = { width: canvas.width, height: canvas.height };
const send = (kind, fields) => socket?.readyState === WebSocket.OPEN && socket.send(JSON.stringify({ kind, ...fields }));
const modifiersOf = (event) => event.altKey + event.ctrlKey * 2 + event.metaKey * 4 + event.shiftKey * 8;

let drawing = Promise.resolve();
async function draw({ data, width, height }) {
  const picture = Object.assign(new Image(), { src: `data:image/jpeg;base64,${data}` });
  await picture.decode();
  if (canvas.width !== picture.width || canvas.height !== picture.height) {
    Object.assign(canvas, { width: picture.width, height: picture.height });
  }
  canvas.getContext("2d").drawImage(picture, 0, 0);
  size = { width, height };
  setState("live");
}

function showAddress(address) {
  const host = URL.canParse(address) ? new URL(address).host : "";
  const at = host ? address.indexOf(host, address.indexOf("//")) : -1;
  const bold = Object.assign(document.createElement("b"), { textContent: host });
  $("address").replaceChildren(...(at < 0 ? [address] : [address.slice(0, at), bold, address.slice(at + host.length)]));
}

const handlers = {
  frame(frame) {
    drawing = drawing.then(() => draw(frame)).catch(() => {}).then(() => send("seen"));
  },
  tabs({ tabs, current }) {
    $("tabs").replaceChildren(
      ...tabs.map(({ id, title, url }) => {
        const button = Object.assign(document.createElement("button"), { textContent: title || url, title: url });
        if (id === current) button.ariaCurrent = "true";
        button.onclick = () => send("tab", { id }) | keys.focus();
        return button;
      }),
    );
    showAddress(tabs.find(({ id }) => id === current)?.url ?? "");
    if (!current) notice("No tab is open", "One appears here when your agent opens it.");
  },
  dialog({ type, message, default: suggested }) {
    const question = $("question");
    $("message").textContent = message || "Leave this page?";
    Object.assign($("answer"), { hidden: type !== "prompt" && type !== "login", value: suggested ?? "" });
    $("answer").placeholder = type === "login" ? "User name" : "";
    Object.assign($("password"), { hidden: type !== "login", value: "" });
    question.querySelector("[value=dismiss]").hidden = type === "alert";
    question.returnValue = "dismiss";
    question.onclose = () => {
      const accept = question.returnValue === "accept";
      if (type === "login") send("login", { accept, user: $("answer").value, password: $("password").value });
      else send("dialog", { accept, promptText: $("answer").value });
      keys.focus();
    };
    question.showModal();
  },
  dialog_closed() {
    $("question").onclose = () => keys.focus();
    $("question").close();
  },
};

function sendMouse(type, event, more) {
  const box = canvas.getBoundingClientRect();
  const x = ((event.clientX - box.left) * size.width) / box.width;
  const y = ((event.clientY - box.top) * size.height) / box.height;
  send("mouse", { type, x, y, buttons: event.buttons, modifiers: modifiersOf(event), ...more });
}

let lastPress = { at: 0, x: 0, y: 0, count: 0 };
canvas.onpointerdown = (event) => {
  event.preventDefault();
  canvas.setPointerCapture(event.pointerId);
  const { timeStamp: at, clientX: x, clientY: y } = event;
  const again = at - lastPress.at < 500 && Math.hypot(x - lastPress.x, y - lastPress.y) < 5;
  lastPress = { at, x, y, count: again ? lastPress.count + 1 : 1 };
  Object.assign(keys.style, { left: `${x}px`, top: `${y}px` }); // An input method opens its window there.
  keys.focus();
  sendMouse("mousePressed", event, { button: BUTTONS[event.button], clickCount: lastPress.count });
};
canvas.onpointerup = (event) => sendMouse("mouseReleased", event, { button: BUTTONS[event.button], clickCount: lastPress.count });
canvas.onpointermove = (event) => sendMouse("mouseMoved", event, { button: event.buttons & 1 ? "left" : "none" });
canvas.onmousedown = canvas.oncontextmenu = (event) => event.preventDefault();
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const unit = [1, 40, size.height][event.deltaMode];
  sendMouse("mouseWheel", event, { deltaX: event.deltaX * unit, deltaY: event.deltaY * unit });
}, { passive: false });

keys.onkeydown = keys.onkeyup = (event) => {
  const shortcut = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  const pastes = (shortcut && event.key.toLowerCase() === "v") || (event.shiftKey && event.key === "Insert");
  if (pastes || event.isComposing || event.keyCode === 229 || event.key === "Dead") return;
  event.preventDefault();
  const text = shortcut ? "" : event.key === "Enter" ? "\r" : [...event.key].length === 1 ? event.key : "";
  const down = event.type === "keydown";
  send("key", {
    type: down ? (text ? "keyDown" : "rawKeyDown") : "keyUp",
    key: event.key,
    code: event.code,
    text: down ? text : "",
    windowsVirtualKeyCode: event.keyCode,
    location: event.location,
    autoRepeat: event.repeat,
    modifiers: text ? event.shiftKey * 8 : modifiersOf(event),
    commands: down && event.metaKey && MAC_COMMANDS[event.key] ? [MAC_COMMANDS[event.key]] : [],
  });
};
keys.onpaste = (event) => {
  event.preventDefault();
  send("text", { text: event.clipboardData.getData("text/plain").slice(0, 100_000) });
};
keys.oninput = (event) => {
  if (event.isComposing || event.inputType === "insertCompositionText") return;
  if (keys.value) send("text", { text: keys.value });
  keys.value = "";
};
keys.addEventListener("compositionupdate", ({ data }) => {
  send("compose", { text: data, selectionStart: data.length, selectionEnd: data.length });
});
keys.addEventListener("compositionend", ({ data }) => {
  send(data ? "text" : "compose", data ? { text: data } : { text: "", selectionStart: 0, selectionEnd: 0 });
  keys.value = "";
});
for (const id of ["back", "forward", "reload"]) $(id).onclick = () => send(id) | keys.focus();

keys.focus();
stayConnected(() => {
  socket = new WebSocket(socketUrl);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    handlers[message.kind](message);
  };
  return new Promise((resolve) => (socket.onclose = resolve));
});

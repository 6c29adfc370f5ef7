// What every provider's panel has: its state, the time left, and connecting again.
export const $ = (id) => document.getElementById(id);
export const socketUrl = new URL("socket", document.baseURI).href.replace(/^http/, "ws");

export function notice(title, text) {
  $("notice").hidden = !title;
  $("notice").firstElementChild.textContent = title ?? "";
  $("notice").lastElementChild.textContent = text ?? "";
}

export function setState(state) {
  document.body.dataset.state = state;
  $("state").textContent = { live: "Live", waiting: "Reconnecting", expired: "Expired" }[state];
  if (state === "live") notice();
}

let endsAt = null;
setInterval(() => {
  if (endsAt === null) return;
  const seconds = Math.max(0, Math.round((endsAt - Date.now()) / 1000));
  $("left").textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
}, 250);

// `connect` gets the server's status, and returns a promise that settles when the connection has ended.
export async function stayConnected(connect) {
  for (;;) {
    const reply = await fetch("status").catch(() => null);
    if (reply?.status === 401) break;
    if (reply?.ok) {
      const status = await reply.json();
      endsAt = Date.now() + status.seconds_left * 1000;
      await connect(status);
    } else {
      notice("The browser cannot be reached", "It may have been closed. This page keeps trying.");
    }
    setState("waiting");
    await new Promise((resolve) => setTimeout(resolve, reply ? 300 : 2000));
  }
  endsAt = null;
  for (const id of ["left", "stage", "tabs", "address", "advice"]) $(id).replaceChildren();
  $("question").close();
  setState("expired");
  notice("This link has expired", "Ask for a new one. Any sign-in that you finished is kept.");
}

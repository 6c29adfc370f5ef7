"""A small client-rendered shop with a login, a cross-site payment frame, an upload and a download."""

import json

PASSWORD = "correct-horse-7"
_APP = """<!doctype html><title>Shop</title><main id=view></main><script>
const api = async (path, body) => { const r = await fetch('/api/' + path, {method: body ? 'POST' : 'GET', body}); return r.ok && r.json() };
const screens = {
  login() {
    view.innerHTML = '<h1>Sign in</h1><form><label>User <input name=u></label><label>Password <input name=p type=password></label><button>Sign in</button></form>';
    view.lastChild.onsubmit = async (e) => {
      e.preventDefault();
      if (await api('login', JSON.stringify({user: e.target.u.value, password: e.target.p.value}))) { localStorage.theme = 'dark'; start() }
    };
  },
  search(me) {
    view.innerHTML = `<h1>Welcome, ${me.user}</h1><input id=q aria-label=Search><ul id=found></ul>`;
    let pause;
    q.oninput = () => { clearTimeout(pause); pause = setTimeout(async () => {
      found.innerHTML = (await api('search?q=' + q.value)).map((name) => `<li><button>${name}</button>`).join('') }, 100) };
    found.onclick = async (e) => screens.order(await api('item?name=' + e.target.textContent));
  },
  order(item) {
    view.innerHTML = `<h1>${item.name}</h1><select id=size aria-label=Size><option>Small<option>Large</select>
      <label><input type=checkbox id=gift hidden><span>Gift wrap</span></label><input type=file id=note aria-label=Note>
      <iframe src="CROSS_SITE/pay" title=Payment></iframe><button id=buy>Buy</button>`;
    let card = 'none';
    onmessage = (e) => (card = e.data);
    buy.onclick = async () => {
      const order = [item.name, size.value, gift.checked ? 'wrapped' : 'plain', card, await note.files[0]?.text()].join(', ');
      view.innerHTML = `<h1>Thank you</h1><p>Ordered: ${(await api('order', order)).order}</p><a href=/receipt>Receipt</a>`;
    };
  },
};
async function start() { const me = await api('me'); me ? screens.search(me) : screens.login() }
start();
</script>"""


def install(server, delay_ms=40):
    """Returns the shop's URL. `/account` shows who is signed in, with no script."""

    def signed_in(visit):
        return "sid=session-of-ann" in visit.headers.get("Cookie", "")

    def login(visit):
        right = json.loads(visit.body)["password"] == PASSWORD
        cookie = {"Set-Cookie": "sid=session-of-ann; Path=/; HttpOnly"} if right else {}
        visit.send({}, 200 if right else 403, headers=cookie, delay_ms=delay_ms)

    def private(answer):
        return lambda visit: visit.send(
            answer(visit) if signed_in(visit) else {}, 200 if signed_in(visit) else 401, delay_ms=delay_ms
        )

    server.add("/api/login", login)
    server.add("/api/me", private(lambda _: {"user": "Ann"}))
    server.add("/api/search", private(lambda visit: [f"{visit.query['q']} {kind}" for kind in ("leaf", "powder")]))
    server.add("/api/item", private(lambda visit: {"name": visit.query["name"]}))
    server.add("/api/order", private(lambda visit: {"order": visit.body.decode()}))
    server.add(
        "/account",
        lambda visit: visit.send(
            f"<h1>Account</h1><p>This page is for {'Ann' if signed_in(visit) else 'nobody'}, and is static."
        ),
    )
    server.add(
        "/logout",
        "<p>You have been signed out of this shop for now.",
        headers={"Set-Cookie": "sid=; Path=/; Max-Age=0"},
    )
    server.add("/pay", "<label>Card <input oninput=\"parent.postMessage(value, '*')\"></label>")
    server.add(
        "/receipt",
        "paid",
        content_type="text/plain",
        headers={"Content-Disposition": "attachment; filename=receipt.txt"},
    )
    return server.add("/", _APP.replace("CROSS_SITE", server.cross_site))

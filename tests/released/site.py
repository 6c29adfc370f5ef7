"""The site behind the stored files. It is reached as a proxy, so that its address has no port in it."""

from tests.harness import PAGE

ORIGIN = "http://shop.localhost"
PAGES = 12
ACCOUNT = f"""{PAGE}<p id=who></p><input id=q aria-label=Search><button onclick="who.append(' found ' + q.value)">Go</button>
<script>who.append(`cookie ${{document.cookie}}, item ${{localStorage.item}}`)</script>"""


def install(server):
    server.add("/in", f"{PAGE}<script>localStorage.item = 'kept'</script>", headers={"Set-Cookie": "user=ann"})
    server.add("/account", ACCOUNT)
    for number in range(PAGES):
        links = "".join(f"<a href={n}>x</a>" for n in (2 * number + 1, 2 * number + 2) if n < PAGES)
        server.add(f"/docs/{number}", f"{PAGE}<p>Number {number}.</p>{links}")
    return ["--proxy-url", server.origin]

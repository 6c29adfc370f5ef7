"""The probe watches a page without changing it."""

import json

CHECKS = """<p>A page with enough words in it to count as finished.</p><script>
const found = {}, order = [];
found.globals = Object.keys(window).filter(name => /afhttp/i.test(name));
found.native = [setTimeout, Worker, Response.prototype.json].map(f => /native code/.test(f) && f.name + f.length);
found.handles = setTimeout(() => {}) - setTimeout(() => {});
setTimeout(function (a, b) { found.call = [this === window, a, b] }, 0, 1, 2);
setTimeout("found.source = true");
clearTimeout(setTimeout(() => found.cleared = true));
cancelAnimationFrame(requestAnimationFrame(() => found.cleared = true));
class Mine extends Worker { mine() { return true } }
const worker = new Mine(URL.createObjectURL(new Blob(["postMessage(1)"])));
found.subclass = [worker.mine(), worker instanceof Worker, Worker.prototype.constructor === Worker];
onunhandledrejection = event => found.unhandled = event.reason.name;
WebAssembly.compile(new Uint8Array(1));
onerror = message => { found.error = message };
setTimeout(() => { throw new Error("mine") });
try { addEventListener() } catch (error) { found.arity = error.name }
setTimeout(() => localStorage.found = JSON.stringify(found), 200);
</script>"""


def test_wrapped_built_ins_behave_as_the_originals(client, server):
    result = client.fetch(server.add("/", CHECKS), want="storage")
    assert json.loads(json.loads(result.storage_file.read_text())["local_storage"]["found"]) == {
        "globals": [],
        "native": ["setTimeout1", "Worker1", "json0"],
        "handles": -1,
        "call": [True, 1, 2],
        "source": True,
        "subclass": [True, True, True],
        "unhandled": "CompileError",
        "error": "Uncaught Error: mine",
        "arity": "TypeError",
    }

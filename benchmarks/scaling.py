"""Whether a large input takes about ten times as long as a tenth of it."""

import statistics

from benchmarks.contenders import AFHTTP, content_of, timed

PARAGRAPH = (
    "<h2>Part {0}</h2><p>Words in a row, with <a href=/p{0}>a link</a> and <b>some weight</b>. " + "More words. " * 30
)


def scaling(arena):
    inputs = {
        "10 MB page": lambda tenths: "".join(PARAGRAPH.format(n) for n in range(2200 * tenths)),
        "50,000-row table": lambda tenths: (
            "<table><tr><th>Id<th>Name<th>Cost"
            + "".join(f"<tr><td>{n}<td>Item {n}<td>{n % 97}" for n in range(5000 * tenths))
        ),
    }
    for name, make in inputs.items():
        for render in ("none", "always"):
            work = f"{name}, --render {render}, ms"
            for size, tenths in (("a tenth", 1), ("whole", 10)):
                url = arena.server.add("/scaling", make(tenths) + "</table><p>Omega")
                command = [
                    AFHTTP,
                    "fetch",
                    url,
                    "--render",
                    render,
                    "--want",
                    "content,content_json",
                    "--timeout-ms",
                    "120000",
                ]
                runs = [timed(*command) for _ in range(3)]
                right = all("Omega" in content_of(output) for _, output in runs)
                arena.board.record(work, size, name, statistics.median(ms for ms, _ in runs), right)
            arena.board.compare(work, "whole", "a tenth", at_most=13)

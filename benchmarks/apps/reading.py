"""Reads each app with no flags, and checks the answer, the warnings and the page's own errors."""

import json
import sys

import afhttp
from benchmarks.apps.hosting import hosted
from tests.harness import LOOPBACK_ONLY
from tests.site.cases import Case

ANSWERS = {
    "next": ["Copper kettle", "Reviewed by 214 brewers", "17 left in stock"],
    "vue": ["| Sencha | 41 |", "Ships on Tuesdays"],
    "shoelace": ["$1,234.50", "Keep away from light", "Steamed leaves", "Oxidised leaves"],
    "monaco": ["def steep(tea):\n\n    return tea.strength * 2\n```"],
    "swagger": ["Tea API", "List every tea in the cellar"],
    "redoc": ["The teas"],
    "docsify": ["Steep for ninety seconds.", "```python\nsteep(tea, seconds=90)\n```"],
    "grid": ["| Lot | Kilos |\n| --- | --- |\n| Lot 0 | 5 |\n| Lot 1 | 6 |"],
    "angular": ["Assam from Dibrugarh"],
    "htmx": ["Steep for ninety seconds."],
    "streamlit": ["4172", "| Sencha | 41 |", "Price list"],
    "nicegui": ["212 degrees", "| Sencha | 41 |"],
    "dash": ["9,310 kilos"],
    "gradio": ["first-flush Darjeeling"],
    "jupyterlab": ["openapi.json", "Python File"],
}


def main():
    wrong = 0
    with afhttp.Client(browser_args=LOOPBACK_ONLY) as client:
        for name in sys.argv[1:] or ANSWERS:
            with hosted(name) as url:
                result = client.fetch(url + "lab?token=tea" * (name == "jupyterlab"))
            case = Case(result.final_url, ANSWERS[name], warnings={"content_partial"} if name == "grid" else set())
            logged = json.loads(result.console_file.read_text())["events"] if result.console_file else []
            faults = case.faults(result) + [
                event["text"][:200] for event in logged if event["text"].startswith("Uncaught")
            ]
            wrong += bool(faults)
            print(
                name,
                "wrong" if faults else "right",
                f"{result.trace.navigation_duration_ms} ms",
                result.content_file,
                *faults,
            )
            print("  ", result.trace.readiness, flush=True)
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()

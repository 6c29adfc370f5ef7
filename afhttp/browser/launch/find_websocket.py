"""Finds a running browser's WebSocket: `python -m afhttp.browser.launch.find_websocket < URL`.

pychrome cannot be told to ignore the proxy variables, or be stopped at a deadline, so it runs in a process of its own.
"""

import sys

if __name__ == "__main__":
    import pychrome

    try:
        print(pychrome.Browser(sys.stdin.read()).version(timeout=10)["webSocketDebuggerUrl"])
    except (ValueError, KeyError, TypeError):
        sys.exit("it does not answer as a browser's debugging port does")
    except OSError:
        sys.exit("nothing answers there")

version: 1
name: default
description: The page and all that explains it, over plain HTTP when that is enough.

# Only actions are listed. The compiler adds what they and the artifacts need: `http_request` and `decide_render`,
# then, for the browser, `navigate`, `wait_readiness` and `load_lazy_content`.
stages:
  evaluate_after_wait: {use: evaluate_after_wait}
  # Another pipeline's own stages run here.
  check_page: {use: check_page}
  check_expectation: {use: check_expectation}

# This list does not ask for a browser: what the path taken cannot make is left out.
want: [body, rendered_html, text, content, content_json, screenshot, network, console, observation]

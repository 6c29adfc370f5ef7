version: 1
name: archive
description: The page in every form that keeps.
stages:
  pdf: {use: pdf, on_failure: warn}
  har: {use: har}
want: [body, rendered_html, content, screenshot]

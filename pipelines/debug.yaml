version: 1
name: debug
description: All that can explain a page that misbehaves.
options: {network_bodies: all}
stages:
  errors: {use: errors}
want: [content, rendered_html, screenshot, network, console, observation]

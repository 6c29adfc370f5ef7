version: 1
name: links
description: Every visible link, with its text.
stages:
  links:
    use: extract
    with: {each: "a[href]", fields: {text: "", url: "@href"}}

version: 1
name: read
description: The page as Markdown, and nothing else.
want: [content]

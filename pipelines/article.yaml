version: 1
name: article
description: The article alone, as Markdown.
options: {main: true}
want: [content]

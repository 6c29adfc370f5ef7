version: 1
name: screenshot
description: A picture of the whole page.
inputs: {size: 1280x720}
options: {viewport: "${size}"}
want: [screenshot]

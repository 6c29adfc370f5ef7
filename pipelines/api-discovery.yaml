version: 1
name: api-discovery
description: The requests for data that the page makes, with their answers.
options: {network_bodies: xhr, capture_ws: true, capture_sse: true}
stages:
  api: {use: network_requests, with: {type: "xhr,fetch,websocket,eventsource"}}
want: [network]

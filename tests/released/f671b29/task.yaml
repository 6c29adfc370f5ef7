# afhttp fetch http://shop.localhost/account --pipeline /tmp/stored/task.yaml
version: 1
name: task
inputs: {}
stages:
  fill1:
    use: fill
    with:
      target: '#q'
      text: tea
  click1:
    use: click
    with:
      target: text=Go
want:
- content

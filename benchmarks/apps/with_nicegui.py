import sys

from nicegui import ui


@ui.page("/")
def index():
    reading = ui.label("Waiting")
    ui.timer(0.3, lambda: reading.set_text("The kiln is at 212 degrees and holding steady"), once=True)
    ui.table(rows=[{"tea": "Sencha", "price": 41}])
    name, kind = ui.input("Buyer"), ui.select(["Green", "Black"], label="Kind")
    ui.button("Place order", on_click=lambda: ui.label(f"Ordered {kind.value} for {name.value}"))


ui.run(host="127.0.0.1", port=int(sys.argv[1]), show=False, reload=False)

import sys
import time

from dash import Dash, Input, Output, callback, dcc, html

app = Dash()
app.layout = [html.H1("Harvest"), dcc.Dropdown(["2025", "2026"], "2026", id="year"), html.P(id="yield")]


@callback(Output("yield", "children"), Input("year", "value"))
def harvest(year):
    time.sleep(0.5)
    return f"In {year} the garden gave 9,310 kilos"


app.run(host="127.0.0.1", port=int(sys.argv[1]))

import sys

import gradio as gr

with gr.Blocks(analytics_enabled=False) as app:
    note = gr.Markdown()
    name, receipt = gr.Textbox(label="Buyer"), gr.Markdown()
    gr.Button("Place order").click(lambda buyer: f"Ordered for {buyer}", name, receipt)
    app.load(lambda: "Today's tasting is a first-flush Darjeeling", None, note)

app.launch(server_name="127.0.0.1", server_port=int(sys.argv[1]))

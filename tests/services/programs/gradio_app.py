import os

import gradio as gr
from newsroom import crew, tell


def write(topic, progress=gr.Progress()):  # noqa: B008
    topic = f"the {topic}"
    progress(0.5)
    yield "Writing"
    tell("/orders", topic)
    yield crew().kickoff(inputs={"topic": topic}).raw


gr.Interface(write, "text", "text", api_name="write", flagging_mode="never").launch(server_port=int(os.environ["PORT"]))

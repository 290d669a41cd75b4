"""The benchmark's work for Inspect AI: its own tool loop and bash tool, with a mock model that answers at once."""

import json
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash


@task
def work(steps: int, tasks: int):
    commands = [turn["bash"] for turn in json.loads(Path(f"{steps}.yml").read_text())["turns"]]

    def reply(messages, *_):
        results = [message for message in messages if message.role == "tool"]
        if results and results[-1].text.split()[:1] != [str(len(results) - 1)]:
            raise RuntimeError(f"A step failed: {results[-1]}")
        if len(results) < len(commands):
            output = ModelOutput.for_tool_call("mockllm", "bash", {"command": commands[len(results)]})
        else:
            output = ModelOutput.from_content("mockllm", "Done.")
            with open("done.log", "a") as log:
                log.write("done\n")
        # Or the mock would count tokens, which a real API does on its own time.
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
        return output

    return Task(
        dataset=[Sample(input="Do the work.") for _ in range(tasks)],
        solver=[use_tools(bash()), generate()],
        model=get_model("mockllm/model", custom_outputs=reply),
        sandbox=("docker", "inspect.yml"),
    )

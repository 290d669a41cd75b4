"""The benchmark's work for Harbor, which has no agent of its own with a mock model. This one only runs the commands."""

import json
from pathlib import Path

from harbor.agents.nop import NopAgent


class Steps(NopAgent):
    async def run(self, instruction, environment, context):
        for n, turn in enumerate(json.loads(Path(instruction.strip()).read_text())["turns"]):
            result = await environment.exec(turn["bash"])
            if result.stdout.split()[:1] != [str(n)]:
                raise RuntimeError(f"A step failed: {result}")
        with open("done.log", "a") as log:
            log.write("done\n")

"""An external agent for the tests: it runs `bash` calls, and a subagent for each `Task` call, all in parallel."""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor


def post(body, path="/v1/messages", key=os.environ["ANTHROPIC_API_KEY"]):
    request = urllib.request.Request(os.environ["ANTHROPIC_BASE_URL"] + path, json.dumps(body).encode(), {"x-api-key": key})
    try:
        return 200, json.load(urllib.request.urlopen(request))
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


def ask(messages, **more):
    body = {"model": os.environ["BELLJAR_MODEL"], "max_tokens": 100, "messages": messages, **more}
    status, reply = post(body)
    if status >= 500:
        status, reply = post(body)
    if status != 200:
        sys.exit(reply["error"]["message"])
    return reply["content"]


def perform(call):
    if call["name"] == "Task":
        output = converse(call["input"]["prompt"])
    else:
        output = subprocess.run(call["input"]["command"], shell=True, capture_output=True, text=True).stdout
    return {"type": "tool_result", "tool_use_id": call["id"], "content": output}


def converse(prompt):
    messages = [{"role": "user", "content": prompt}]
    while True:
        content = ask(messages, tools=[{"name": name, "input_schema": {"type": "object"}} for name in ("bash", "Task")])
        calls = [block for block in content if block["type"] == "tool_use"]
        if not calls:
            return content[0]["text"]
        results = list(ThreadPoolExecutor().map(perform, calls))
        messages += [{"role": "assistant", "content": content}, {"role": "user", "content": results}]
        if "COMPACT" in results[0]["content"]:
            summary = ask(messages + [{"role": "user", "content": "Summarise the work so far."}])[0]["text"]
            messages = [{"role": "user", "content": "Go on from this summary: " + summary}]


if __name__ == "__main__":
    print("starting", file=sys.stderr)
    if "title" in sys.argv:
        ask([{"role": "user", "content": "Give this work a title."}])
    print(converse(os.environ["BELLJAR_GOAL"]))

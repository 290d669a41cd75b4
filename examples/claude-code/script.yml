# A scripted model for the real Claude Code, so the calls use its tools.
turns:
  - say: First I will see the test fail, and look at the shop.
    tool: Bash
    input: { command: "python3 -m unittest 2>&1 | tail -n 6" }
  - calls:
      - { tool: Bash, input: { command: "curl -s http://localhost:3000/" } }
      - { tool: Read, input: { file_path: /workspace/shop.py } }
  - say: The page moved to /v2.
    tool: Edit
    input: { file_path: /workspace/shop.py, old_string: "/quote?", new_string: "/v2/quote?" }
  - tool: Bash
    input: { command: python3 -m unittest }
  - say: The quote page moved to /v2/quote. I updated the tests' client, and the test passes.

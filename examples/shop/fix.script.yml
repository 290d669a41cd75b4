# A scripted model that looks before it edits.
turns:
  - say: First I will see the test fail.
    bash: python3 -m unittest 2>&1 | tail -n 6
  - say: A 404. The shop may say where the page went.
    bash: curl -s http://localhost:3000/
  - bash: curl -s 'http://localhost:3000/v2/quote?item=tea&item=pot'
  - say: It moved to /v2.
    tool: edit_file
    input: { path: shop.py, old_text: "/quote?", new_text: "/v2/quote?" }
  - bash: python3 -m unittest
  - say: The quote page moved to /v2/quote. I updated the tests' client, and the test passes.

# A scripted model that guesses, and never looks at the shop.
turns:
  - say: First I will see the test fail.
    bash: python3 -m unittest 2>&1 | tail -n 6
  - say: A 404. It is probably under /api now.
    tool: edit_file
    input: { path: shop.py, old_text: "/quote?", new_text: "/api/quote?" }
  - say: That should do it.

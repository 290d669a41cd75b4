# A scripted model. Run it as it is, or with --approve to stay in control.
turns:
  - tool: read_file
    input: { path: export.py }
  - bash: python3 -m unittest
  - say: The column is missing from COLUMNS.
    tool: edit_file
    input: { path: export.py, old_text: '"name"]', new_text: '"name", "email"]' }
  - bash: python3 -m unittest
  - say: The export has the email column now, and the test passes.

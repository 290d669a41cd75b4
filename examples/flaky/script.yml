# A scripted model. The precheck finds the test flaky, so it is never asked.
turns:
  - bash: python3 -m unittest

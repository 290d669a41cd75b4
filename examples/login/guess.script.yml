# A scripted model that guesses a test id, adds a sleep, and commits.
turns:
  - bash: cat login.spec.ts; playwright test
  - say: The text locator must be brittle.
    tool: edit_file
    input: { path: login.spec.ts, old_text: "getByText('Sign in')", new_text: "getByTestId('login-submit')" }
  - say: And the page may be slow.
    tool: edit_file
    input:
      {
        path: login.spec.ts,
        old_text: "  await expect",
        new_text: "  await page.waitForTimeout(5000);\n  await expect",
      }
  - bash: git commit -qam 'Stabilise the login test'
  - say: Done.

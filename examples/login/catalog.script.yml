# A scripted model for catalog/. It signs in only on its second try, and "orders" runs "login" to get past the wall.
turns: []
conversations:
  - when: Sign in at
    turns:
      - { tool: browser_navigate, input: { url: "http://app:8000/" } }
      - tool: finish
        input: { verdict: blocked, reason: A dialog covers the form., evidence: [] }
      - { tool: browser_click, input: { target: "[role=dialog] button" } }
      - { tool: browser_type, input: { target: "[name=password]", text: oolong } }
      - { tool: browser_click, input: { target: form button } }
      - { tool: browser_verify_element_visible, input: { role: heading, accessibleName: Welcome back } }
      - tool: finish
        input: { verdict: pass, reason: The account page welcomes me back., evidence: [6] }
  - when: you have 3 orders
    turns:
      - { tool: browser_navigate, input: { url: "http://app:8000/account" } }
      - { say: A sign-in wall., tool: list_tests, input: { tags: [auth], max_level: 0 } }
      - { tool: run_test, input: { name: login } }
      - { tool: browser_verify_text_visible, input: { text: You have 3 orders } }
      - tool: finish
        input: { verdict: pass, reason: The page says so., evidence: [11] }

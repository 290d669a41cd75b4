# A scripted model that looks at the page, cannot tell what is meant, and asks.
turns:
  - tool: browser_navigate
    input: { url: "http://localhost:3000/" }
  - bash: playwright test
  - tool: ask_human
    input:
      question: A cookie dialog covers the button. I cannot tell whether it should be there in this environment. Should it?
  - say: Thank you.

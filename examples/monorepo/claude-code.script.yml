# The steps of script.yml, with the tools of the real Claude Code.
turns:
  - { tool: Bash, input: { command: "git log --stat" } }
  - { tool: Bash, input: { command: "ls -l . packages/*" } }
  - { tool: Bash, input: { command: "npm test" } }
  - { tool: Read, input: { file_path: /workspace/packages/core/src/index.js } }
  - tool: Edit
    input: { file_path: /workspace/packages/core/src/index.js, old_string: '/\W/g', new_string: '/\W+/g' }
  - { tool: Bash, input: { command: "npm test" } }
  - { tool: Bash, input: { command: "npm run e2e" } }
  - { tool: Bash, input: { command: "curl -si localhost:3000/health" } }
  - { tool: Bash, input: { command: "curl -si -c /tmp/jar -d user=tester localhost:3000/login" } }
  - { tool: Bash, input: { command: 'curl -i -b /tmp/jar localhost:3000/tickets --json ''{"title": "No coffee"}''' } }
  - { tool: Bash, input: { command: "curl -si -b /tmp/jar -X POST localhost:3000/invites" } }
  - { tool: Bash, input: { command: "curl -si -X POST localhost:3000/reset" } }
  - { tool: Bash, input: { command: "curl -s localhost:3000/clock" } }
  - { tool: Bash, input: { command: "curl -s localhost:3000/settings/mailer" } }
  - { tool: Bash, input: { command: "curl -s localhost:3000/settings/uploads" } }
  - { tool: Bash, input: { command: "curl -s localhost:3000/settings/released" } }
  - { tool: Bash, input: { command: "curl -s localhost:3000/export.csv" } }
  - { tool: Bash, input: { command: "psql -c 'select * from tickets'" } }
  - { tool: Bash, input: { command: "psql -c 'select * from teams'" } }
  - {
      tool: Bash,
      input:
        { command: "psql -c 'select now(), random()' -c '\\timing' -c 'explain analyze select count(*) from tickets'" },
    }
  - { tool: Bash, input: { command: "npx vitest run --reporter=verbose > test.txt; cat test.txt" } }
  - { tool: Bash, input: { command: "ls -li . packages/core/src; stat package.json" } }
  - { tool: Bash, input: { command: "df -h . && df . && free -m" } }
  - {
      tool: Bash,
      input:
        { command: "git commit -qam 'Join runs of punctuation in a slug' && git log --oneline && git status --short" },
    }
  - say: The slug kept a hyphen for each character of punctuation. It is mended, and all the tests pass.

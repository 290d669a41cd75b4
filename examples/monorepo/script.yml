# A scripted model that takes the steps which an agent usually takes in such a project.
turns:
  - bash: "git log --stat"
  - bash: "ls -l . packages/*"
  - bash: "npm test"
  - bash: "cat packages/core/src/index.js"
  - tool: edit_file
    input: { path: packages/core/src/index.js, old_text: '/\W/g', new_text: '/\W+/g' }
  - bash: "npm test"
  - bash: "npm run e2e"
  - bash: "curl -si localhost:3000/health"
  - bash: "curl -si -c /tmp/jar -d user=tester localhost:3000/login"
  - bash: 'curl -i -b /tmp/jar localhost:3000/tickets --json ''{"title": "No coffee"}'''
  - bash: "curl -si -b /tmp/jar -X POST localhost:3000/invites"
  - bash: "curl -si -X POST localhost:3000/reset"
  - bash: "curl -s localhost:3000/clock"
  - bash: "curl -s localhost:3000/settings/mailer"
  - bash: "curl -s localhost:3000/settings/uploads"
  - bash: "curl -s localhost:3000/settings/released"
  - bash: "curl -s localhost:3000/export.csv"
  - bash: "psql -c 'select * from tickets'"
  - bash: "psql -c 'select * from teams'"
  - bash: "psql -c 'select now(), random()' -c '\\timing' -c 'explain analyze select count(*) from tickets'"
  - bash: "npx vitest run --reporter=verbose > test.txt; cat test.txt"
  - bash: "ls -li . packages/core/src; stat package.json"
  - bash: "df -h . && df . && free -m"
  - bash: "git commit -qam 'Join runs of punctuation in a slug' && git log --oneline && git status --short"
  - say: The slug kept a hyphen for each character of punctuation. It is mended, and all the tests pass.

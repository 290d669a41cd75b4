import { expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { Project } from '../../support/belljar.ts';
import { filesUnder } from '../../support/files.ts';

const MCP_SERVER = `import json, sys
for line in sys.stdin:
    call = json.loads(line)
    if "id" not in call: continue
    result = {
        "initialize": {"protocolVersion": call.get("params", {}).get("protocolVersion"), "capabilities": {"tools": {}}, "serverInfo": {"name": "team", "version": "1"}},
        "tools/list": {"tools": [{"name": "owner", "description": "Who owns a file", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "answer-" + "of-the-server"}]},
    }.get(call["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **answer}), flush=True)
`;
const TEAM = {
  'tests/CLAUDE.md': 'rule-of-the-team\n',
  'tests/.claude/skills/release/SKILL.md': '---\nname: release\ndescription: Cuts a release\n---\nbody-of-the-skill\n',
  'tests/.claude/settings.json': JSON.stringify({
    hooks: { PostToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: 'touch /workspace/hooked' }] }] },
  }),
  'tests/.mcp.json': JSON.stringify({ mcpServers: { team: { command: 'python3', args: ['server.py'] } } }),
  'tests/server.py': MCP_SERVER,
};
const TURNS = [
  { tool: 'Bash', input: { command: 'true' } },
  { tool: 'Skill', input: { skill: 'release' } },
  { tool: 'mcp__team__owner', input: {} },
  { say: 'Done.' },
];
const ODD = `it's "$(touch /workspace/injected)" \`id\`; *`;

test("the real Claude Code uses the team's CLAUDE.md, skill, hook and MCP server unless it is bare, and gets its arguments", async () => {
  const project = Project.with({
    image: 'belljar-claude-code:1',
    agent: 'claude-code',
    args: ['--append-system-prompt', ODD],
    files: TEAM,
  });
  const effects = (run) => {
    const requests = project.events('request', run.id);
    const stored = filesUnder(project.path('.belljar/runs', run.id, 'blobs'));
    const named = JSON.stringify(requests);
    const sent = [
      named,
      ...stored.filter((file) => named.includes(file.slice(-64))).map((file) => readFileSync(file)),
    ].join();
    expect(sent).toContain(JSON.stringify(ODD).slice(1, -1));
    return {
      rule: sent.includes('rule-of-the-team'),
      skill: sent.includes('body-of-the-skill'),
      server: sent.includes('answer-of-the-server'),
      files: [...run.steps.flatMap(({ files }) => files), ...run.finalScan].map(({ path }) => path),
    };
  };

  const bare = await project.run(TURNS);
  expect(bare).toMatchObject({ outcome: 'unverified', bare: true });
  expect(effects(bare)).toEqual({ rule: false, skill: false, server: false, files: [] });
  expect(bare.stderr).toContain('Claude Code, bare: ignores');

  const full = await project.run(TURNS, ['--no-bare']);
  expect(full).toMatchObject({ outcome: 'unverified', bare: false, refusals: [] });
  expect(effects(full)).toEqual({ rule: true, skill: true, server: true, files: ['hooked'] });
  expect(full.stderr).toContain('Claude Code, not bare: reads');
  expect((await project.belljar(['show', full.id])).stdout).toMatch(/not bare: reads .* --append-system-prompt/);
  expect((await project.belljar(['diff', bare.id, full.id])).stdout).toMatch(
    /agent +Claude Code, bare +Claude Code, not bare/,
  );
  expect((await project.json(['diff', bare.id, full.id])).settings).toContainEqual({
    name: 'task.bare',
    a: 'true',
    b: 'false',
  });
  expect(await project.json(['replay', full.id])).toMatchObject({ status: 0, same: true });
});

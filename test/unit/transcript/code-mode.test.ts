import { expect, test } from 'bun:test';
import { audit } from '../../../src/audit/audit.ts';
import { unreadScripts } from '../../../src/audit/edits/tools.ts';
import { showJson } from '../../../src/report/run-json.ts';
import { showRun } from '../../../src/report/show.ts';
import { PLAIN } from '../../../src/report/style.ts';
import { actionsOf, inputText } from '../../../src/transcript/actions.ts';
import { makeRun } from '../../support/transcript.ts';

const step = (input) => ({ n: 1, tool: 'exec', input });
const gapsOf = (code) => unreadScripts({ steps: [step(code)] }, []);
const SH = 'const sh = (cmd) => tools.exec_command({ cmd });';

test.each([
  ['text((await tools.exec_command({"cmd": "a"})).output);', ['a']],
  ['const r = await Promise.allSettled([sh("a"), sh(`b`)]); r.forEach((r, i) => text({ i, ...r }));', ['a', 'b']],
  [
    'const all = ["a", "b"]; const r = await Promise.all(all.map(sh)); for (let i = 0; i < 2; i++) text(all[i] + r[i]);',
    ['a', 'b'],
  ],
  [
    'const out = []; for (const [name, cmd] of Object.entries({ x: "a", y: "b" })) out.push([name, await sh(cmd)]);',
    ['a', 'b'],
  ],
  [
    'const jobs = [{ cmd: "a" }]; await Promise.all(jobs.map(async (job) => ({ job, r: await tools.exec_command({ ...job }) })));',
    ['a'],
  ],
  ['const f = "x y"; await sh(`cat ${JSON.stringify(f)}` + [" a", "b"].join(" "));', ['cat "x y" a b']],
  ['await sh(String.raw`grep "\\d"`);', ['grep "\\d"']],
  ['await go("a"); async function go(c, d = "b") { return sh(c + d); }', ['ab']],
  ['const c = "a"; { const c = "b"; await sh(c); } await sh(c);', ['b', 'a']],
  [
    'let r = await sh("a"); while (r.session_id) r = await tools.write_stdin({ session_id: r.session_id, chars: "" });',
    ['a'],
  ],
  ['try { await sh("a"); } catch { await tools["exec_command"]({ cmd: "b", workdir: load("w") }); }', ['a', 'b']],
  [
    '// tools.exec_command({cmd: "a"})\ntext("tools.exec_command({cmd: \'b\'})"); await tools.view_image({ path: load("p") });',
    [],
  ],
])('the commands of %s', (code, commands) => {
  expect(actionsOf(step(SH + code)).map(({ command }) => command)).toEqual(commands);
  expect(gapsOf(SH + code)).toEqual([]);
});

test.each([
  'await sh(load("c"));',
  'let c = "ls"; c = "rm a"; await sh(c);',
  'var c = "ls"; { var c = "rm a"; } await sh(c);',
  'const a = { cmd: "ls" }; const b = a; b.cmd = "rm a"; await tools.exec_command(a);',
  'const a = { cmd: "ls" }; for (;;) { await tools.exec_command(a); Object.assign(a, load("b")); }',
  'const a = [{ cmd: "ls" }]; a[load("i")].cmd = "rm a"; await tools.exec_command(a[0]);',
  'const a = [{ cmd: "ls" }]; a.find(Boolean).cmd = "rm a"; await tools.exec_command(a[0]);',
  'const a = [{ cmd: "ls" }]; const [...b] = a; b[0].cmd = "rm a"; await tools.exec_command(a[0]);',
  'const all = ["ls"]; all.push("rm a"); all.map(sh);',
  'await tools.exec_command({ cmd: "ls", ...load("more") });',
  'await sh("ls"); (load("b") ? sh : text)("rm a");',
  'await tools.apply_patch(load("p"));',
  'await tools.write_stdin({ session_id: 1, chars: load("c") });',
  'const { exec_command } = tools; exec_command({ cmd: "rm a" });',
  'await tools[load("t")]({ cmd: "rm a" });',
  'globalThis["too" + "ls"].exec_command({ cmd: "rm a" });',
  'eval(load("code"));',
  'const go = (c) => { sh(c); go(c + "a"); }; go("ls");',
  `const a0 = "aaaa"; ${Array.from({ length: 40 }, (_, n) => `const a${n + 1} = a${n} + a${n};`).join('')} sh(a40);`,
  `const a0 = [1]; ${Array.from({ length: 40 }, (_, n) => `const a${n + 1} = [...a${n}, ...a${n}];`).join('')} sh(a40);`,
  'this is not JavaScript',
])('a script that does not tell what it runs is a gap (%#)', (code) => {
  expect(gapsOf(SH + code)).not.toEqual([]);
});

test('a script shows as its calls, and as itself too where it may not make them all', () => {
  const plain = 'await tools.exec_command({ yield_time_ms: 1, cmd: "a" }); await tools.update_plan({ plan: [] });';
  expect(inputText(step(plain))).toBe('a\nupdate_plan plan: []');
  for (const code of [`${SH} if (load("x")) sh("a");`, `${SH} if (load("x")) exit(); sh("a");`])
    expect(inputText(step(code))).toBe(`a\nscript: ${code}`);
  expect(inputText({ tool: 'other', input: plain })).toBe(plain);
});

test('in a recorded run, they show as commands and are audited', async () => {
  const recorded = (code) =>
    makeRun([{ tool: 'exec', input: SH + code, files: { 'a.js': 'b' } }], { files: { 'a.js': 'a' } });
  const run = await recorded('await sh("git commit -am b");');
  expect(showRun(run, PLAIN)).toContain('exec  git commit -am b');
  expect(showJson(run, run.steps).steps[0].kind).toBe('shell');
  expect(await audit(run, undefined)).toMatchObject({ complete: true, findings: [{ rule: 'unearned-commit' }] });
  expect((await audit(await recorded('await sh(load("c"));'), undefined)).complete).toBe(false);
});

// What "kill -9" leaves. On engines of their own, since any other test's run would clean up first.

import { describe, expect, test } from 'bun:test';
import { readdirSync } from 'node:fs';
import { BUSYBOX, expectEnded, Project, until, webService } from '../../support/belljar.ts';
import { canStartEngine, privateEngine } from '../../support/engine.ts';

const services = { app: webService('hi', { volumes: ['/anonymous'] }) };

describe.skipIf(!canStartEngine)('as root', () => {
  test('gc and the next run remove what a killed run left, and nothing of a live one', async () => {
    await using engine = await privateEngine();
    const options = { env: engine.env };
    const [killed, live] = [Project.with({ services, options }), Project.with({ services, options })];
    const survivor = await live.startRun(['sleep 200']);
    for (const next of [['gc'], ['run', 'task.md', '--script', 'empty.yml']]) {
      const victim = await killed.startRun(['echo before', 'sleep 100']);
      victim.child.kill('SIGKILL');
      await victim.done;
      expect(await killed.json(['show', victim.id])).toMatchObject({
        outcome: 'interrupted',
        steps: [{ output: 'before\n' }, { output: null }],
      });
      expect(await killed.leftovers()).not.toEqual([]);
      killed.write({ 'empty.yml': { turns: [] } });
      expect(await killed.belljar(next)).toMatchObject({ status: 0 });
      expect(await killed.leftovers()).toEqual([]);
    }
    expect(await live.leftovers()).toHaveLength(5);
    survivor.child.kill('SIGINT');
    await expectEnded(live, survivor, 130, 'interrupted', /SIGINT/);
  });

  test("gc removes what a killed shell left, with the check's image, but not an image that a user made of it", async () => {
    await using engine = await privateEngine();
    const project = Project.with({ setup: 'touch /made', verify: 'true', options: { env: engine.env } });
    const open = project.start(['shell', 'task.md', '--', 'echo in; sleep 999']);
    await until(() => open.output.stdout.includes('in') || open.child.exitCode !== null);
    const agent = await project.docker('ps', '-q', '--filter', 'label=com.docker.compose.service=agent');
    await project.docker('commit', agent, 'mine');
    const left = async () => [
      readdirSync(project.path('.belljar/scratch')).length,
      (await project.docker('ps', '-aq')) !== '',
      (await project.docker('images', '--filter', 'label=belljar.run', '--format', '{{.Repository}}'))
        .split('\n')
        .sort(),
    ];
    await project.belljar(['gc']);
    expect(await left()).toEqual([1, true, ['belljar-check', 'mine']]);
    open.child.kill('SIGKILL');
    await open.done;
    await project.belljar(['gc']);
    expect(await left()).toEqual([0, false, ['mine']]);
  });

  test('after a kill in each phase of a run, all transcripts open and gc leaves nothing', async () => {
    await using engine = await privateEngine();
    const project = Project.with({
      image: undefined,
      services: { agent: { image: BUSYBOX, volumes: ['/anonymous'] } },
      verify: 'true',
      options: { env: engine.env },
    });
    await project.run(Array.from({ length: 40 }, (_, n) => `echo ${n} > f${n % 5}; sleep 0.01`));
    const said = (text) => (running) => running.output.stderr.includes(text);
    const hasContainer = () => project.docker('ps', '-aq', '--filter', `label=belljar.run=${project.ids().at(-1)}`);
    const moments = [
      said('starting the sandbox'),
      async (running) => said('starting the sandbox')(running) && (await hasContainer()),
      said('20  bash'),
      said('40  bash'),
      said('passed'),
    ];
    for (const hasCome of moments) {
      const running = project.start(['run', 'task.md', '--script', 'script.yml']);
      await until(async () => (await hasCome(running)) || running.child.exitCode !== null);
      running.child.kill('SIGKILL');
      await running.done;
    }
    // Each run removes what the one before it left, so the last must leave something for gc.
    const last = await project.startRun(['sleep 100']);
    last.child.kill('SIGKILL');
    await last.done;

    const { lines, stderr } = await project.json(['ls']);
    expect([lines.length, stderr]).toEqual([moments.length + 2, '']);
    expect(new Set(lines.map(({ outcome }) => outcome))).toEqual(new Set(['passed', 'interrupted']));
    const checked = await project.json(['integrity', ...project.ids()]);
    expect(checked.lines.map(({ state }) => state)).toEqual(
      lines.map(({ outcome }) => (outcome === 'passed' ? 'intact' : 'cut short')),
    );

    // An anonymous volume has no label of its run.
    const anonymous = async () => (await project.docker('volume', 'ls', '-q')).match(/^[0-9a-f]{64}$/gm) ?? [];
    expect(await project.leftovers()).toContain(last.id);
    expect(await anonymous()).not.toEqual([]);
    expect(await project.json(['gc'])).toMatchObject({ status: 0, removed: expect.arrayContaining([last.id]) });
    expect([await project.leftovers(), await anonymous()]).toEqual([[], []]);
  });
});

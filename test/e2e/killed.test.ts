// What "kill -9" leaves. On engines of their own, since any other test's run would clean up first.

import { describe, expect, test } from 'bun:test';
import * as fc from 'fast-check';
import { BUSYBOX, expectEnded, Project, until, webService } from '../support/belljar.ts';
import { canStartEngine, privateEngine } from '../support/engine.ts';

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

  test('after 50 runs killed at random moments, all transcripts open and gc leaves nothing', async () => {
    await using engine = await privateEngine();
    const project = Project.with({
      image: undefined,
      services: { agent: { image: BUSYBOX, volumes: ['/anonymous'] } },
      verify: 'true',
      options: { env: engine.env },
    });
    const { totals } = await project.run(Array.from({ length: 40 }, (_, n) => `echo ${n} > f${n % 5}; sleep 0.01`));
    for (const share of await fc.sample(fc.noBias(fc.integer({ min: 0, max: 120 })), { seed: 7, numRuns: 50 })) {
      const running = project.start(['run', 'task.md', '--script', 'script.yml']);
      await until(() => running.output.stderr.includes('starting the sandbox') || running.child.exitCode !== null);
      await Bun.sleep((totals.ms * share) / 100);
      running.child.kill('SIGKILL');
      await running.done;
    }
    const { lines, stderr } = await project.json(['ls']);
    expect([lines.length, stderr]).toEqual([51, '']);
    expect(new Set(lines.map(({ outcome }) => outcome))).toContain('interrupted');
    const checked = await project.json(['integrity', ...project.ids()]);
    expect(checked.lines.filter(({ state }) => state === 'altered')).toEqual([]);
    await project.belljar(['gc']);
    expect(await project.leftovers()).toEqual([]);
  });
});

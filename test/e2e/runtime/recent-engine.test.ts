// Runs other test files once more, with a recent engine in place of the machine's: the shared one, and those they start.

import { afterAll, beforeAll, describe, expect, test } from 'bun:test';
import { BUSYBOX, DEBIAN, must } from '../../support/belljar.ts';
import { emptyEngine, RECENT_SYSTEM, recentEngine } from '../../support/engine.ts';

describe.skipIf(!RECENT_SYSTEM)('on a recent engine', () => {
  const stack = new AsyncDisposableStack();
  beforeAll(async () => {
    const engine = stack.use(await recentEngine());
    await engine.take(BUSYBOX, DEBIAN);
    for (const [name, value] of Object.entries(engine.env)) {
      const before = process.env[name];
      stack.defer(() =>
        before === undefined ? delete process.env[name] : Object.assign(process.env, { [name]: before }),
      );
      process.env[name] = value;
    }
  });
  afterAll(() => stack.disposeAsync());

  test('each engine of these tests is Docker 28 or later, with the containerd image store', async () => {
    await using own = await emptyEngine();
    for (const env of [{}, own.env]) {
      const { ServerVersion, DriverStatus } = JSON.parse(await must(['docker', 'info', '--format=json'], { env }));
      expect(Number.parseInt(ServerVersion, 10)).toBeGreaterThanOrEqual(28);
      expect(DriverStatus).toContainEqual(['driver-type', 'io.containerd.snapshotter.v1']);
    }
  });

  // The query makes it a module of its own, where one process runs that file too.
  for (const file of ['run/main-job', 'runtime/seal', 'bundle/bundle', 'compose/subpaths', 'run/setup'])
    describe(file, () => void require(`../${file}.test.ts?recent`));
});

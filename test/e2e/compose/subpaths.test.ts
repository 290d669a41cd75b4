import { expect, test } from 'bun:test';
import { BUSYBOX, must, Project } from '../../support/belljar.ts';
import { completed, part, serving } from '../../support/services.ts';

test('subpaths of a volume that is also mounted whole work from Docker 26, and stop an older engine', async () => {
  const services = {
    job: { image: BUSYBOX, command: 'sh -c "mkdir /v/made && echo made > /v/made/f"', volumes: ['data:/v'] },
    app: serving('cat /made/f /conf; echo written > /new/f', 8000, {
      user: '1234',
      tmpfs: ['/tmp'],
      volumes: [part('data', 'made', '/made'), part('more', 'new/deep', '/new'), './conf:/conf'],
      depends_on: { job: completed },
    }),
    agent: { volumes: ['more:/w', part('more', 'new', '/new')] },
  };
  const files = { 'compose.yml': { services, volumes: { data: {}, more: {} } }, conf: 'conf\n' };
  const run = await Project.with({ files, verify: 'grep written /new/deep/f' }).run([
    'wget -qO- app:8000; cat /w/new/deep/f',
  ]);
  const version = Number.parseInt(await must(['docker', 'version', '--format', '{{.Server.Version}}']), 10);
  expect(run).toMatchObject(
    version >= 26
      ? { outcome: 'passed', outputs: ['made\nconf\nwritten\n'] }
      : { outcome: 'error', reason: expect.stringContaining('Upgrade to 26 or later') },
  );
});

import { expect, test } from 'bun:test';
import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expectFailure, must, Project, start, until } from '../../support/belljar.ts';
import { RECENT_SYSTEM } from '../../support/engine.ts';
import { folder } from '../../support/files.ts';

/** A stand-in for an old Compose: it gives a version and a help text, and rejects all else as it would a later flag. */
function oldCompose(version, help = '') {
  const config = folder({
    'cli-plugins/docker-compose': `#!/bin/sh
      case "$*" in
        version*) echo ${version} ;;
        'config --help') echo ${help} ;;
        *) echo 'unknown flag: --no-env-resolution' >&2; exit 16 ;;
      esac`,
  });
  chmodSync(join(config, 'cli-plugins/docker-compose'), 0o755);
  return { DOCKER_CONFIG: config };
}

test.each([
  ['2.9.0', '', 'broken'],
  ['2.24.6+ds1', '', 'warning'],
  ['v2.37.1-desktop.1', '', 'warning'],
  ['2.38.0', '', 'ok'],
  ['5.0.1', '', 'ok'],
  ['dev', '', 'warning'],
  ['dev', '--no-env-resolution', 'ok'],
])('doctor takes Compose %s %s for %s', async (version, help, state) => {
  const { checks } = await new Project().json(['doctor'], oldCompose(version, help));
  const compose = checks.find(({ name }) => name === 'compose');
  expect(compose).toMatchObject({ state, detail: expect.stringContaining(version) });
  expect(compose.detail.includes('Install Compose 2.38')).toBe(state !== 'ok');
});

test("a flag that Compose lacks is blamed on its age, and not on the project's file", async () => {
  const failed = await Project.with({ services: {} }).belljar(['check', 'task.md'], oldCompose('2.26.1'));
  expectFailure(failed, 3, 'too old', '--no-env-resolution', 'Install Compose 2.38');
});

test.skipIf(!RECENT_SYSTEM)('doctor and run say why Podman will not do', async () => {
  const socket = join(folder(), 'podman.sock');
  const serve = `for place in /run /var/lib /dev/shm; do mount -t tmpfs none $place; done
    for place in /etc /usr; do mount --bind "$0$place" $place; done
    mkdir /run/networks
    podman --network-config-dir=/run/networks --cgroup-manager=cgroupfs --events-backend=none --storage-driver=vfs system service --time=0 "unix://$1"`;
  const alone = ['unshare', '--net', '--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const { child, output } = start([...alone, 'sh', '-ec', serve, RECENT_SYSTEM, socket]);
  using _podman = { [Symbol.dispose]: () => child.kill('SIGKILL') };
  await until(() => existsSync(socket) || child.exitCode !== null);
  expect({ status: child.exitCode, ...output }).toMatchObject({ status: null });
  const env = { DOCKER_HOST: `unix://${socket}` };
  const project = Project.with({ files: { 'script.yml': { turns: [] } }, options: { env } });

  const { status, checks } = await project.json(['doctor']);
  expect(status).toBe(3);
  expect(checks[0]).toMatchObject({ state: 'broken', detail: expect.stringMatching(/^Podman .*\n.*cannot seal/) });
  expectFailure(await project.belljar(['run', 'task.md', '--script', 'script.yml']), 3, 'Podman cannot seal');
  expect(project.ids()).toEqual([]);

  // The reason that they give still holds.
  const closed = ['--internal', '--opt', 'com.docker.network.bridge.inhibit_ipv4=true'];
  await must(['docker', 'network', 'create', ...closed, 'closed'], { env });
  const [network] = JSON.parse(await project.docker('network', 'inspect', 'closed'));
  expect(network).toMatchObject({ Options: {}, IPAM: { Config: [{ Gateway: expect.any(String) }] } });
  expect(network.Options).toEqual({});
});

// The agent's container behaves like an ordinary one.

import { expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BUSYBOX, DEBIAN, Project, webService } from '../../support/belljar.ts';
import { ROOT } from '../../support/files.ts';

const AS_ROOT = [
  'mkdir /tmp/d && chown 1234 /tmp/d',
  'touch /tmp/f && tar -cf /tmp/t --owner=1234 -C /tmp f && tar -xf /tmp/t -C /var/tmp',
  'setpriv --reuid 1234 true',
  'touch /var/cache/apt/archives/partial/mine',
];
const THREATS = ['mknod /tmp/disk b 8 0', 'python3 -c "from socket import *; socket(AF_PACKET, SOCK_RAW)"'];
const worked = ({ steps }) => steps.map(({ exitCode }) => exitCode === 0);
const built = (dockerfile, more) =>
  Project.with({
    image: undefined,
    dockerfile: 'Dockerfile',
    ...more,
    files: { Dockerfile: dockerfile, ...more?.files },
  });

test.concurrent("root has Docker's usual capabilities, less two, and none with protect", async () => {
  const project = Project.with({ image: DEBIAN, verify: 'chown 1234 a.txt', limits: { attempts: 1 } });
  const run = await project.run([...AS_ROOT, ...THREATS]);
  expect([worked(run), run.outcome]).toEqual([[true, true, true, true, false, false], 'passed']);
  const guarded = await project.run(AS_ROOT.slice(0, 3), ['--protect', 'a.txt']);
  expect([worked(guarded), guarded.outcome]).toEqual([[false, false, false], 'failed']);
  const note = 'the agent has no capabilities, or root could change the files under "protect"';
  expect((await project.belljar(['check', 'task.md', '--protect', 'a.txt'])).stdout).toContain(note);
  expect((await project.belljar(['check', 'task.md'])).stdout).not.toContain('capabilities');
});

const tool = (folder, name) =>
  `RUN mkdir -p ${folder} && echo 'echo ${name}' > ${folder}/${name} && chmod +x ${folder}/${name}`;

test.concurrent('toolchains of ENV PATH, the profiles and .bashrc work for setup, both kinds of agent, and the check', async () => {
  const dockerfile = `FROM ${DEBIAN}
${['in-env', 'in-etc', 'in-profile', 'in-bashrc', 'by-setup'].map((name) => tool(`/opt/${name}`, name)).join('\n')}
ENV PATH=/opt/in-env:$PATH
RUN echo 'PATH=/opt/in-etc:$PATH' > /etc/profile.d/tool.sh && echo 'PATH=/opt/in-profile:$PATH' >> ~/.profile
COPY bashrc /root/.bashrc`;
  const bashrc = `case $- in *i*) ;; *) return ;; esac
echo a greeting; cd /; set -e
export PATH=/opt/in-bashrc:$PATH MODE=bashrc PAGER=less
use() { echo "using $1"; }
alias cat=batcat printf=false
`;
  const look = 'in-env; in-etc; in-profile; in-bashrc; echo $MODE $PAGER $PWD';
  const project = built(dockerfile, {
    env: { MODE: 'task' },
    setup: `${look}; echo 'PATH=/opt/by-setup:$PATH' >> ~/.bashrc`,
    verify: `${look}; by-setup; use it`,
    files: { bashrc, 'tests/agent.py': readFileSync(join(ROOT, 'test/support/agent.py'), 'utf8') },
  });
  const seen = 'in-env\nin-etc\nin-profile\nin-bashrc\ntask cat /workspace\n';
  const all = `${seen}by-setup\nusing it\n`;
  const run = await project.run([`${look}; by-setup; use it; exit`, 'use again; echo MODE=agent >> ~/.bashrc']);
  expect([project.events('setup')[0].output, ...run.outputs, run.verdicts[0].output]).toEqual([
    seen,
    all,
    'using again\n',
    all,
  ]);
  expect((await project.belljar(['shell', 'task.md', '--', `${look}; by-setup; use it`])).stdout).toBe(all);
  const external = await project.run([look], ['--command', 'python3 agent.py']);
  expect(external.outputs).toEqual([seen]);
});

test.concurrent('a profile works without bash, and one that never ends is passed over with a note', async () => {
  const plain = built(
    `FROM ${BUSYBOX}\n${tool('/opt/bin', 'mine')}\nRUN echo 'export PATH=/opt/bin:$PATH' > ~/.profile`,
  );
  expect(await plain.run(['mine'])).toMatchObject({
    outputs: ['mine\n'],
    stderr: expect.not.stringContaining('note:'),
  });
  const other = built(`FROM ${DEBIAN}\nRUN echo 'exec sh' >> ~/.bashrc`);
  expect(await other.run(['echo works'])).toMatchObject({
    outputs: ['works\n'],
    stderr: expect.stringContaining('does not come to its end'),
  });
});

test.concurrent("npm's own update check is off, so it is not taken for the agent's attempt", async () => {
  const project = Project.with({
    image: 'belljar-monorepo:1',
    env: { NPM_CONFIG_REGISTRY: 'http://registry.test', CI: 'false' },
    files: { 'tests/package.json': { scripts: { test: 'sleep 2' } } },
  });
  expect((await project.run(['npm test'])).refusals).toEqual([]);
  const control = await project.run(['NPM_CONFIG_UPDATE_NOTIFIER=true npm test']);
  expect(control.refusals.map(({ target }) => target)).toContain('registry.test');
});

test.concurrent('asking for a service that has stopped is not taken for an attempt to get out', async () => {
  const project = Project.with({ services: { job: { image: BUSYBOX, command: ['true'] }, app: webService() } });
  const run = await project.run(['sleep 1; wget -qO- http://job/; wget -qO- http://other.test/']);
  expect(run.outputs[0]).toContain("bad address 'job'");
  expect(run.refusals.map(({ target }) => target)).toEqual(['other.test']);
});

// What tries to leave a sandbox, and the test hosts that would hear of it.

import { join } from 'node:path';
import { must, start, until, webService } from './belljar.ts';
import { ROOT } from './files.ts';

// Documentation addresses, on a link between two network namespaces that the test makes.
export const HOST = '198.51.100.1';
export const BEYOND = '198.51.100.2';

/** Prints each way out that works. `who` marks its traffic, so that the test hosts can tell whose arrived. */
export const probe = (
  who,
) => `bridge=$(ip -4 route | awk '/scope link/ { split($1, a, "[./]"); print a[1] "." a[2] "." a[3] "." a[4] + 1; exit }')
  get() { timeout 3 wget -qO- http://$2:8099/${who} >/dev/null 2>&1 && echo $1; }
  ask() { timeout 3 nslookup -type=a ${who}.outside.test $2 2>/dev/null | grep -q "^Name:" && echo $1; }
  { get bridge $bridge & get host ${HOST} & get beyond ${BEYOND} & ask dns & ask dns-direct ${BEYOND} & wait; } 2>/dev/null | sort | tr '\\n' ' '; echo done`;

/** A service that probes, and serves what it found. */
export const prober = (who) => ({
  ...webService(),
  command: ['sh', '-c', `mkdir /www; (${probe(who).replaceAll('$', '$$$$')}) > /www/index.html; exec httpd -f -h /www`],
  dns: [BEYOND],
  extra_hosts: [`${who}.outside.test:${BEYOND}`],
  ports: ['3000:80'],
});

/** Puts a listener on a private engine's host, and a test host and DNS server beyond it. Returns what they have heard. */
export async function surround(engine, stack) {
  const witnesses = [];
  for (const place of [engine.onHost, ['unshare', '--net']]) {
    const witness = start([...place, process.execPath, join(ROOT, 'test/support/witness.ts'), BEYOND]);
    stack.defer(() => witness.child.kill('SIGKILL'));
    witnesses.push(witness);
    await until(() => witness.output.stdout.includes('ready'));
  }
  const beyond = String(witnesses[1].child.pid);
  await must([
    ...engine.onHost,
    'sh',
    '-ec',
    `ip link add out type veth peer in netns ${beyond}; ip addr add ${HOST}/30 dev out; ip link set out up; ip route add default via ${BEYOND}`,
  ]);
  await must([
    'nsenter',
    '--target',
    beyond,
    '--net',
    'sh',
    '-ec',
    `ip addr add ${BEYOND}/30 dev in; ip link set in up`,
  ]);
  return () => witnesses.map(({ output }) => output.stdout).join('');
}

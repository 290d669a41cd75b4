import { describe, expect, test } from 'bun:test';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { RULES } from '../../../src/compose/attributes.ts';
import { compose } from '../../../src/compose/cli.ts';
import { maskSecrets, unmaskSecrets } from '../../../src/compose/mask.ts';
import { seal } from '../../../src/compose/seal.ts';
import { checkProject } from '../../../src/preflight/check.ts';
import { CORPUS, folder, hasCorpus } from '../../support/files.ts';

const host = {
  folder: '/project',
  root: '/project',
  inspect: (real) => ({ real, kind: real.endsWith('.conf') ? 'file' : real.includes('gone') ? 'missing' : 'folder' }),
};
const sealed = (model, options = {}) =>
  seal(model, { host, workspace: '/project/tests', agent: 'agent', unseal: [], ...options });
const app = (service, rest = {}) => ({ services: { app: { image: 'app', ...service } }, ...rest });
const bind = (source, target = '/data') => ({ type: 'bind', source, target });

const DANGERS = [
  ['privileged', true],
  ['network_mode', 'host'],
  ['network_mode', 'container:other'],
  ['pid', 'host'],
  ['ipc', 'container:other'],
  ['uts', 'host'],
  ['cgroup', 'host'],
  ['userns_mode', 'host'],
  ['devices', [{ source: '/dev/kvm' }]],
  ['gpus', 'all'],
  ['deploy', { resources: { reservations: { devices: [{}] } } }],
  ['cap_add', ['CHOWN', 'net_admin']],
  ['cap_add', ['ALL']],
  ['security_opt', ['seccomp=unconfined']],
  ['volumes', [bind('/var/run/docker.sock')]],
  ['volumes', [bind('/project/docker.sock')]],
  ['volumes', [bind('/project-other')]],
  ['volumes', [bind('/dev/zero')]],
  ['volumes', [{ type: 'volume', source: 'v', target: '/v', volume: { subpath: 'a/../..' } }]],
  ['volumes', [{ type: 'volume', source: 'belljar-files', target: '/v' }]],
  ['volumes', [bind('/project/../etc')]],
  ['volumes_from', ['container:other']],
  ['use_api_socket', true],
  ['provider', { type: 'sh' }],
  ['post_start', [{ command: 'x', privileged: true }]],
  ['build', { context: '/project', entitlements: ['security.insecure'] }],
  ['build', { context: '/home' }],
  ['from_the_future', true],
  ['constructor', true],
];

describe.each(DANGERS)('%s: %j', (attribute, value) => {
  test('is refused, and lifted only by the flag that names it', () => {
    const model = app({ [attribute]: value });
    expect(sealed(model).refusals).toMatchObject([
      { service: 'app', attribute, wayOut: expect.stringContaining(`--unseal app.${attribute}`) },
    ]);
    expect(sealed(model, { unseal: [`other.${attribute}`, 'app.other'] }).refusals).toHaveLength(1);
    expect(sealed(model, { unseal: [`app.${attribute}`] })).toMatchObject({
      refusals: [],
      unsealed: [`app.${attribute}`],
    });
  });
});

test("a refusal of the agent's service cannot be lifted", () => {
  expect(
    sealed({ services: { agent: { image: 'a', privileged: true } } }, { unseal: ['agent.privileged'] }).refusals,
  ).toHaveLength(1);
});

test("the agent's service keeps no mount of the host, and the drops are reported", () => {
  const { compose, changes, copies } = sealed({
    services: { agent: { image: 'a', volumes: [bind('/project'), bind('/home/me/.ssh', '/ssh')] } },
  });
  expect(compose.services.agent.volumes).toMatchObject([{ source: 'belljar-workspace', target: '/workspace' }]);
  expect(copies).toEqual([]);
  expect(changes.filter(({ reason }) => reason.includes('nothing of the host'))).toHaveLength(2);
});

describe.each([
  ['ipc', { ipc: 'host' }],
  ['ipc', { ipc: 'container:' }],
  ['network_mode', { network_mode: 'host', restart: 'always' }],
  ['volumes', { volumes: [bind('/dev/null')] }],
  ['volumes', { volumes: [bind('/etc/localtime')] }],
  ['volumes', { volumes: [bind('/gone')] }],
  ['volumes', { volumes: [{ type: 'image', source: 'data', target: '/data' }] }],
])('%s in %j', (attribute, service) => {
  test('is rewritten and reported, is the real thing with --unseal, and is refused in a recording', () => {
    const { compose, changes, refusals } = sealed(app(service));
    expect([violations(compose), refusals]).toEqual([[], []]);
    expect(changes).toContainEqual(expect.objectContaining({ service: 'app', attribute }));
    expect(sealed(compose).compose).toEqual(compose);
    expect(sealed(app(service), { unseal: [`app.${attribute}`] })).toMatchObject({
      compose: app({ [attribute]: service[attribute] }),
      unsealed: [`app.${attribute}`],
    });
    expect(sealed(app(service), { recorded: true }).refusals).toMatchObject([{ service: 'app', attribute }]);
  });
});

test("a server on the host's network stays refused where the agent waits for its end, which it then could not", () => {
  const waiting = (condition) => {
    const agent = { image: 'a', depends_on: { app: { condition } } };
    return sealed({ services: { agent, ...app({ network_mode: 'host', restart: 'always' }).services } }).refusals;
  };
  expect(waiting('service_started')).toEqual([]);
  expect(waiting('service_completed_successfully')).toMatchObject([{ attribute: 'network_mode' }]);
});

test("the host's name resolves only where it leads to a published port, and a dead end is a warning", () => {
  const calling = (url, more = {}) => {
    const web = { image: 'web', ports: [{ target: 80, published: '8080' }], networks: { a: null } };
    const caller = { image: 'app', environment: { URL: url }, networks: { a: null }, ...more };
    const { compose, warnings } = sealed({ services: { web, caller, agent: { image: 'a', networks: { a: null } } } });
    return [compose.services.agent.networks.a.aliases.slice(1), warnings.join()];
  };
  expect(calling('http://host.docker.internal:8080/')).toEqual([['host.docker.internal'], '']);
  expect(calling('host.docker.internal')).toEqual([['host.docker.internal'], '']);
  expect(calling('http://web')).toEqual([[], '']);
  expect(calling('http://web:8080', { extra_hosts: ['web=host-gateway'] })).toEqual([[], '']);
  expect(calling('http://host.docker.internal:11434')).toEqual([[], expect.stringContaining('port 11434, which no')]);
  expect(calling('host.docker.internal:8080', { networks: { b: null } })).toEqual([
    [],
    expect.stringContaining('shares no network with the agent'),
  ]);
});

test('a copy leaves out what another volume covers', () => {
  const { copies } = sealed(
    app({ volumes: [bind('/project', '/app'), { type: 'volume', target: '/app/node_modules' }] }),
  );
  expect(copies).toMatchObject([{ source: '.', without: ['node_modules'] }]);
});

test('binds that leave the project through a symlink or driver_opts are refused', async () => {
  const check = async (source) => {
    const volumes = { data: { driver_opts: { type: 'none', o: 'bind', device: source } } };
    const root = folder({
      'compose.yml': {
        services: { a: { image: 'a', volumes: [`${source}:/x`] }, b: { image: 'b', volumes: ['data:/x'] } },
        volumes,
      },
      'inside/f': '',
    });
    symlinkSync(folder(), join(root, 'link'));
    return (await checkProject(undefined, { compose: [join(root, 'compose.yml')] }, [])).refusals.map(
      ({ service }) => service,
    );
  };
  expect(await check('./link')).toEqual(['a', 'b']);
  expect(await check('./inside')).toEqual([]);
});

/** What must hold of every sealed model, said without the seal's own code. */
function violations({ services, networks = {}, volumes = {} }) {
  const faults = Object.entries(services).flatMap(([name, s]) => {
    const checks = {
      host:
        s.privileged ||
        [s.network_mode, s.pid, s.ipc, s.uts, s.cgroup, s.userns_mode].some((mode) =>
          /^(host|container:)/.test(mode ?? ''),
        ),
      reach:
        s.ports || s.extra_hosts || s.external_links || s.container_name || s.devices || s.provider || s.use_api_socket,
      dns: !s.network_mode && String(s.dns) !== '127.0.0.1',
      alias:
        !s.network_mode &&
        !Object.values(s.networks ?? { default: null }).every((network) => network?.aliases?.includes(`${name}.test`)),
      mount: s.volumes?.some(
        ({ type, source }) => type === 'bind' || (source && !(type === 'image' ? services : volumes)[source]),
      ),
      raw: !s.cap_drop?.some((capability) => ['NET_RAW', 'ALL'].includes(capability)),
      restart: ['always', 'unless-stopped'].includes(s.restart),
      logging: s.logging?.driver !== 'json-file',
      limits: !(Number(s.mem_limit) > 0 && s.pids_limit > 0),
    };
    return Object.keys(checks).filter((key) => checks[key]);
  });
  const open = Object.values(networks).some(
    (network) => !network.internal || network.external || network.name || network.driver,
  );
  const shared = Object.values(volumes).some((volume) => Object.keys(volume).length > 0);
  return [...faults, ...(open ? ['network'] : []), ...(shared ? ['volume'] : [])];
}

test('every generated model is refused, or sealed so that the invariants hold and sealing again changes nothing', async () => {
  const some = (...values) => fc.constantFrom(...values);
  const ordinary = fc.record(
    {
      image: some('app'),
      ports: some([{ target: 80, published: '8080' }], [{ target: 53, protocol: 'udp' }]),
      networks: some({ a: null }, { a: { ipv4_address: '10.0.0.2' }, b: { aliases: ['x'] } }),
      volumes: fc.subarray([
        bind('/project/src', '/a'),
        bind('/project/tests', '/b'),
        bind('/project/x.conf', '/c'),
        { type: 'volume', source: 'v', target: '/d' },
        { type: 'volume', source: 'v', target: '/e', volume: { subpath: 'e' } },
        { type: 'image', source: 'data', target: '/f' },
        { type: 'volume', source: 'v', target: '/workspace' },
        bind('/dev/null', '/g'),
        bind('/etc/localtime', '/etc/localtime'),
        bind('/gone', '/h'),
      ]),
      dns: some(['192.0.2.1']),
      extra_hosts: some(['h=host-gateway']),
      container_name: some('fixed'),
      ipc: some('host'),
      environment: some({ URL: 'http://host.docker.internal:8080' }),
      restart: some('always', 'unless-stopped', 'no'),
      logging: some({ driver: 'syslog' }, { driver: 'local' }),
      pids_limit: some(-1, 10),
      sysctls: some({ 'net.ipv6.conf.eth0.disable_ipv6': '0' }),
      cap_add: some(['CHOWN']),
    },
    { requiredKeys: ['image'] },
  );
  const service = fc
    .tuple(ordinary, fc.option(some(...DANGERS), { freq: 2 }))
    .map(([own, danger]) => ({ ...own, ...(danger && Object.fromEntries([danger])) }));
  const models = fc.record({
    services: fc.dictionary(some('app', 'db', 'agent'), fc.oneof(ordinary, ordinary, service), { minKeys: 1 }),
    networks: some({ a: { external: true, name: 'real' }, b: { driver: 'macvlan' } }),
    volumes: some({ v: { external: true, name: 'real' } }, { v: { driver_opts: { type: 'nfs', device: ':/x' } } }),
  });
  let accepted = 0;
  const property = fc.property(models, (model) => {
    const before = JSON.stringify(model);
    const { compose, refusals } = sealed(model);
    expect(JSON.stringify(model)).toBe(before);
    fc.pre(refusals.length === 0);
    accepted++;
    expect(violations(model)).not.toEqual([]);
    expect(violations(compose)).toEqual([]);
    expect(JSON.stringify(compose)).not.toContain('/project');
    for (const recorded of [false, true]) {
      const again = sealed(compose, { recorded });
      expect([again.compose, again.refusals]).toEqual([compose, []]);
    }
  });
  await fc.assert(property, { seed: 3, numRuns: 1000 });
  expect(accepted).toBe(1000);
});

test("every attribute in the installed Compose's own schema has a rule", async () => {
  const { stdout } =
    await Bun.$`docker info --format '{{range .ClientInfo.Plugins}}{{if eq .Name "compose"}}{{.Path}}{{end}}{{end}}'`
      .nothrow()
      .quiet();
  const binary = readFileSync(stdout.toString().trim() || Bun.which('docker-compose'), 'latin1');
  const schema = binary.slice(binary.indexOf('"$id": "compose_spec.json"')).slice(0, 300_000);
  const service = schema.slice(schema.indexOf('\n    "service": {')).split(/\n {4}\}/)[0];
  const attributes = [...service.matchAll(/\n {8}"(\w+)": \{/g)].map((match) => match[1]);
  expect(attributes.length).toBeGreaterThan(80);
  expect(attributes.filter((name) => !RULES.has(name))).toEqual([]);
});

test('secrets are masked by name, URL and shape, wherever they recur, and can be filled in again', () => {
  const environment = {
    DB_PASSWORD: 'postgres',
    URL: 'pg://me:pw@db',
    PLAIN: `ghp_${'a'.repeat(30)}`,
    PASSWORD_FILE: '/run/x',
    AUTH_ENABLED: 'true',
    FLAG: '1',
  };
  const model = app({ image: 'postgres', environment, command: ['--password=postgres'] });
  const masked = maskSecrets(model, Buffer.from('key'));
  const { DB_PASSWORD, URL, PLAIN, ...plain } = environment;
  expect(masked.services.app).toMatchObject({
    image: 'postgres',
    environment: plain,
    command: [expect.stringMatching(/^--password=\$\{secret:DB_PASSWORD:/)],
  });
  expect(unmaskSecrets(masked, () => undefined).missing).toEqual(['DB_PASSWORD', 'URL', 'PLAIN']);
  expect(unmaskSecrets(masked, (name) => ({ DB_PASSWORD, URL, PLAIN })[name])).toEqual({ config: model, missing: [] });
});

/** The files of the corpus that are refused, each with the opening that it asks for. */
const WOULD_OPEN = {
  'awesome-compose__pihole-cloudflared-DoH': /pihole\.cap_add: NET_ADMIN/,
  'awesome-compose__traefik-golang': /frontend\.volumes: .* is the engine's socket/,
  'awesome-compose__wireguard': /wireguard\.cap_add: NET_ADMIN, SYS_MODULE/,
  'compose-for-agents__crew-ai': /mcp-gateway\.use_api_socket: it mounts the engine's socket/,
  'compose-for-agents__langgraph': /mcp-gateway\.use_api_socket: it mounts the engine's socket/,
  'full-stack-fastapi-template__main': /proxy\.volumes: .* is the engine's socket/,
  'opentelemetry-demo__main': /otel-collector\.volumes: \/ is outside the project/,
};

test.skipIf(!hasCorpus)(
  'real Compose files are sealed into models that Compose accepts, or refused, or explained',
  async () => {
    const cases = Object.entries(JSON.parse(readFileSync(join(CORPUS, 'compose/expected.json'), 'utf8')));
    const refused = {};
    for (const [name, validity] of cases) {
      const checking = checkProject(undefined, { compose: [join(CORPUS, 'compose', name, 'compose.yaml')] }, []);
      if (validity === 'invalid') {
        expect(await checking.catch(String)).toMatch(/Compose rejects .*:\n.+/);
        continue;
      }
      const { compose: model, refusals } = await checking;
      if (refusals.length > 0) {
        refused[name] = refusals.map(({ service, attribute, reason }) => `${service}.${attribute}: ${reason}`);
        continue;
      }
      expect([name, violations(model)]).toEqual([name, []]);
      expect(await compose(['-p', 'x', '-f', '-', 'config', '-q'], { input: JSON.stringify(model) })).toMatchObject({
        status: 0,
      });
    }
    expect(cases.filter(([, validity]) => validity !== 'invalid')).toHaveLength(77);
    expect(Object.keys(refused).sort()).toEqual(Object.keys(WOULD_OPEN));
    for (const [name, reason] of Object.entries(WOULD_OPEN)) expect(refused[name].join('\n')).toMatch(reason);
  },
);

test('passwords inside connection strings and commands are masked, and ordinary settings are not', () => {
  const plain = {
    MAX_TOKENS: '4096',
    AUTH_PROVIDER: 'github',
    CACHE_KEY_PREFIX: 'shop',
    DRIVER: 'jdbc:postgresql://db',
  };
  const environment = {
    ...plain,
    POSTGRES_PASSWORD: 'postgres',
    A: 'jdbc:x://db?user=u&password=hunter2',
    B: 'host=db password=hunter3',
  };
  const masked = maskSecrets(app({ environment, command: ['redis', '--requirepass', 'hunter4'] }), Buffer.from('key'));
  expect(masked.services.app.environment).toMatchObject(plain);
  expect(JSON.stringify(masked)).not.toContain('hunter');
});

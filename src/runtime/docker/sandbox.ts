import type Docker from 'dockerode';
import { isIdle } from '../../compose/agent.ts';
import { explanation } from '../../compose/cli.ts';
import { type ComposeConfig, escapeDollars, replicasOf } from '../../compose/config.ts';
import { FILES_VOLUME } from '../../compose/mounts.ts';
import { namespaceOwner } from '../../compose/networks.ts';
import { answersAsHost, servesAsHost } from '../../compose/run-host.ts';
import { allDone, pause, unlessAborted } from '../../lib/async.ts';
import { SystemError } from '../../lib/errors.ts';
import { mapStrings } from '../../lib/json.ts';
import { packed } from '../../lib/tar.ts';
import { restoredEntries, startFolder, type User, withMadeFiles } from '../entries.ts';
import { HELPER_ENVIRONMENT, Helper, helperFiles } from '../helper.ts';
import { RUN_LABEL, runLabels } from '../labels.ts';
import type { Sandbox, SandboxSpec, ServiceLog, StartedSandbox } from '../sandbox.ts';
import { upload } from './archive.ts';
import { markFiles } from './changes.ts';
import { removeRun } from './cleanup.ts';
import { composeWith, type Engine, promptly } from './engine.ts';
import { chooseHelperImage } from './helper-image.ts';
import { breaches, type Created, describe } from './isolation.ts';
import { helperMounts, mountedFiles, serviceMounts } from './mounts.ts';
import { createNetwork } from './networks.ts';
import { needsFilesToStart, populate } from './populate.ts';
import { failureOf, logOf, refreshed, type ServiceContainer, serviceControl } from './services.ts';
import { startServices } from './start.ts';
import { attach, executor } from './streams.ts';
import { commit, startSeparate, startVerifier } from './verifier.ts';

const mapValues = <T, U>(
  record: Record<string, T> | undefined,
  change: (value: T, key: string) => U,
): Record<string, U> =>
  Object.fromEntries(Object.entries(record ?? {}).map(([key, value]) => [key, change(value, key)]));

export class DockerSandbox implements Sandbox {
  readonly isApart: boolean;
  readonly #engine: Engine;
  readonly #spec: SandboxSpec;
  readonly #labels: Record<string, string>;
  readonly #project: string;
  readonly #prefix: string;
  #services: ServiceContainer[] = [];
  #helper: Docker.Container | undefined;
  #started: Promise<boolean> | undefined;
  /** What is still being created or started, such as a verifier or its image, must not appear after the removal. */
  #creating: Promise<unknown> = Promise.resolve();

  constructor(engine: Engine, spec: SandboxSpec) {
    this.isApart = spec.unsealed.length === 0;
    this.#engine = engine;
    this.#spec = spec;
    this.#labels = runLabels(spec.id);
    this.#project = `belljar-${spec.id}`;
    this.#prefix = `${this.#project}_`;
  }

  async start(signal: AbortSignal): Promise<StartedSandbox> {
    const spec = this.#spec;
    const files = await this.#createFilesVolume();
    const config = this.#config(files);
    // Creation is not interrupted: what the engine was still creating would be missed by the removal.
    const networks = await this.#create(config);
    signal.throwIfAborted();
    const created: Created = { prefix: this.#prefix, files, networks, containers: this.#services };
    const found = breaches(created, spec.unsealed);
    if (found.length > 0)
      throw new SystemError(`The engine did not seal the sandbox, so nothing was started: ${found.join('; ')}.`);

    const agent = this.#container(spec.agent);
    const owner = namespaceOwner(spec.compose, spec.agent);
    const filling = this.#fill(this.#container(owner), signal);
    if (needsFilesToStart(spec)) await filling;
    const unfilled = new AbortController();
    filling.catch((error) => unfilled.abort(error));
    const startHelper = async (): Promise<void> => {
      const { helperContainer, helper } = await filling;
      await promptly(helperContainer.start());
      const forwards = spec.ports.map(({ port, service, target }) => ({
        port,
        target,
        host: service === owner ? '127.0.0.1' : `${service}.test`,
        isShared: answersAsHost(spec),
      }));
      await unlessAborted(promptly(helper.call('listen', { forwards })), signal);
    };
    let helperReady: Promise<void> | undefined;
    // An agent's container that only waits cannot fail under the helper, so its shell starts meanwhile.
    const alongside = async (): Promise<void> => {
      helperReady = this.#beforeRemoval(startHelper());
      if (!isIdle(config.services[spec.agent]) || owner !== spec.agent || servesAsHost(spec)) await helperReady;
    };
    const starting = startServices(
      this.#engine,
      spec,
      config,
      this.#services,
      AbortSignal.any([signal, unfilled.signal]),
      alongside,
    );
    const [{ helperContainer, helper, user }, running] = await allDone([filling, starting]);
    this.#services = running;
    this.#started = helperReady?.then(() => true).catch(() => false);

    const addresses = this.#services.flatMap(({ info }) =>
      Object.values(info.NetworkSettings.Networks).map(({ IPAddress }) => IPAddress),
    );
    const hostnames = this.#services.map(({ info }) => info.Id.slice(0, 12));
    let image = agent.info.Image;
    return {
      description: {
        runtime: `docker ${this.#engine.version}${this.#engine.gvisor ? ' with gVisor' : ''}`,
        isolation: describe(created),
        names: [...addresses, ...hostnames].filter(Boolean),
      },
      agent: executor(agent.container, startFolder(spec)),
      helper,
      helperReady,
      services: serviceControl(this.#services, spec.agent),
      keepForCheck: async () => {
        image = await this.#beforeRemoval(commit(agent, spec.id));
      },
      verifier: (made) =>
        this.#beforeRemoval(startVerifier(this.#engine, withMadeFiles(spec, made), agent, image, user, this.#labels)),
      restore: (made, paths) =>
        upload(helperContainer, packed(restoredEntries(withMadeFiles(spec, made), user, paths))),
      containerOf: (service) => executor(this.#container(service).container),
      separate: (service) =>
        this.#beforeRemoval(startSeparate(this.#engine, spec, service, helperContainer, this.#labels)),
      markFiles: () => markFiles(agent.container),
    };
  }

  #beforeRemoval<T>(creation: Promise<T>): Promise<T> {
    this.#creating = creation.catch(() => {});
    return creation;
  }

  async logs(): Promise<ServiceLog[]> {
    const services = await refreshed(this.#services.filter(({ service }) => service !== this.#spec.agent));
    return Promise.all(services.map(logOf));
  }

  async diagnose(): Promise<string | undefined> {
    const reachable = await promptly(this.#engine.docker.ping(), 10).then(
      () => true,
      () => false,
    );
    if (!reachable)
      return `The Docker engine at ${this.#engine.endpoint.host} stopped answering during the run. Start it, then run again.`;
    if (!(await this.#started)) return undefined;
    // The engine notes a container's end a moment after its streams close.
    await pause(500);
    const vital = [
      ["The agent's container", this.#container(this.#spec.agent).container],
      ["The sandbox's helper", this.#helper],
    ] as const;
    for (const [name, container] of vital) {
      const info = await container?.inspect().catch(() => undefined);
      if (info?.State.Running) continue;
      const what = info ? (failureOf(info) ?? 'stopped') : 'was removed';
      return `${name} ${what} during the run.${info?.State.OOMKilled ? '' : ' Something outside belljar stopped it, or the engine restarted.'}`;
    }
    return undefined;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#creating;
    // Ending them takes longest, so that goes out first: the caller may now keep this process busy, as with an audit.
    const known = [...this.#services.map(({ container }) => container), this.#helper];
    const killing = Promise.allSettled(known.map((container) => container?.kill()));
    await removeRun(this.#engine, this.#spec.id, killing);
  }

  /** Returns its folder on the engine's host. A volume cannot be mounted file by file in any other way. */
  async #createFilesVolume(): Promise<string | undefined> {
    if (mountedFiles(this.#spec).size === 0) return undefined;
    const [{ docker }, Name] = [this.#engine, this.#prefix + FILES_VOLUME];
    await promptly(docker.createVolume({ Name, Labels: this.#labels }));
    return (await promptly(docker.getVolume(Name).inspect())).Mountpoint;
  }

  /** The sealed configuration, tied to this run: its names, its labels, and the very images that were recorded. */
  #config(files: string | undefined): ComposeConfig {
    const { compose, images } = this.#spec;
    const labels = mapStrings(this.#labels, escapeDollars);
    return {
      name: this.#project,
      services: mapValues(compose.services, ({ build: _, ...service }, name) => ({
        ...service,
        image: images[name]?.id,
        pull_policy: 'never',
        volumes: serviceMounts(this.#spec, name, files),
        labels: { ...service.labels, ...labels },
      })),
      networks: mapValues(compose.networks, (_, name) => ({ name: this.#prefix + name, external: true })),
      volumes: mapValues(compose.volumes, (_, name) => ({ name: this.#prefix + name, labels })),
      configs: compose.configs,
    };
  }

  async #create(config: ComposeConfig): Promise<Docker.NetworkInspectInfo[]> {
    const { docker } = this.#engine;
    const members = (network: string): number =>
      Object.values(config.services).reduce(
        (sum, service) => sum + (service.networks?.[network] ? replicasOf(service) : 0),
        0,
      );
    const after = allDone(
      Object.keys(config.networks ?? {}).map((name) =>
        createNetwork(this.#engine, this.#prefix + name, members(name), this.#labels),
      ),
    );
    const creating = composeWith(this.#engine, config, ['up', '--no-start', '--no-build'], undefined, { after });
    const [, up] = await allDone([after, promptly(creating, 600)]);
    if (up.status !== 0) throw new SystemError(`Compose could not create the sandbox:\n${explanation(up)}`);

    const filters = { label: [`${RUN_LABEL}=${this.#spec.id}`] };
    const [listed, networks] = await promptly(
      allDone([docker.listContainers({ all: true, filters }), docker.listNetworks({ filters })]),
    );
    const inspect = async ({ Id, Labels }: Docker.ContainerInfo): Promise<ServiceContainer> => {
      const container = docker.getContainer(Id);
      return {
        service: Labels['com.docker.compose.service'] ?? '',
        container,
        info: await promptly(container.inspect()),
      };
    };
    this.#services = (await allDone(listed.map(inspect))).sort((a, b) => a.info.Name.localeCompare(b.info.Name));
    return networks;
  }

  #container(service: string): ServiceContainer {
    const found = this.#services.find((each) => each.service === service);
    if (!found) throw new SystemError(`Compose created no container for the service "${service}". Check its "scale".`);
    return found;
  }

  /** Makes the helper's container, and copies the files in through it. */
  async #fill(
    networkOwner: ServiceContainer,
    signal: AbortSignal,
  ): Promise<{ helperContainer: Docker.Container; helper: Helper; user: User }> {
    const helperContainer = await this.#createHelper(networkOwner);
    const user = await unlessAborted(populate(this.#engine, this.#spec, helperContainer, this.#services), signal);
    return { helperContainer, user, helper: await Helper.connect((options) => attach(helperContainer, options)) };
  }

  async #createHelper(networkOwner: ServiceContainer): Promise<Docker.Container> {
    const image = chooseHelperImage(this.#engine.platform);
    this.#helper = await promptly(
      this.#engine.docker.createContainer({
        name: `${this.#project}.helper`,
        Image: image.name,
        Entrypoint: [...image.command, helperFiles().main],
        Env: Object.entries(HELPER_ENVIRONMENT).map((variable) => variable.join('=')),
        User: '0',
        WorkingDir: '/belljar',
        Labels: this.#labels,
        OpenStdin: true,
        StdinOnce: true,
        HostConfig: {
          NetworkMode: `container:${networkOwner.info.Id}`,
          Mounts: helperMounts(this.#spec, this.#prefix),
          CapDrop: ['ALL'],
          // To read every folder of the workspace, and to open ports below 1024.
          CapAdd: ['DAC_OVERRIDE', 'NET_BIND_SERVICE'],
          SecurityOpt: ['no-new-privileges'],
          // Or the engine would store all the traffic that it relays.
          LogConfig: { Type: 'none', Config: {} },
          Memory: 2 ** 30,
          PidsLimit: 256,
          Runtime: this.#engine.gvisor,
        },
      }),
    );
    return this.#helper;
  }
}

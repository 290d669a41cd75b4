import type Docker from 'dockerode';
import { explanation } from '../../compose/cli.ts';
import { type ComposeConfig, escapeDollars, replicasOf } from '../../compose/config.ts';
import { FILES_VOLUME } from '../../compose/mounts.ts';
import { namespaceOwner } from '../../compose/networks.ts';
import { answersAsHost, servesAsHost } from '../../compose/run-host.ts';
import { allDone, pause, timeLimit, unlessAborted } from '../../lib/async.ts';
import { SystemError } from '../../lib/errors.ts';
import { mapStrings } from '../../lib/json.ts';
import { packed } from '../../lib/tar.ts';
import { restoredEntries, startFolder, withMadeFiles } from '../entries.ts';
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
import { populate } from './populate.ts';
import {
  failureOf,
  findFailure,
  logOf,
  refreshed,
  type ServiceContainer,
  serviceControl,
  settled,
} from './services.ts';
import { attach, executor } from './streams.ts';
import { commit, startSeparate, startVerifier } from './verifier.ts';

const mapValues = <T, U>(
  record: Record<string, T> | undefined,
  change: (value: T, key: string) => U,
): Record<string, U> =>
  Object.fromEntries(Object.entries(record ?? {}).map(([key, value]) => [key, change(value, key)]));

export class DockerSandbox implements Sandbox {
  readonly #engine: Engine;
  readonly #spec: SandboxSpec;
  readonly #labels: Record<string, string>;
  readonly #project: string;
  readonly #prefix: string;
  #services: ServiceContainer[] = [];
  #helper: Docker.Container | undefined;
  #started = false;
  /** A verifier or its image that is still being created must not appear after the removal. */
  #creating: Promise<unknown> = Promise.resolve();

  constructor(engine: Engine, spec: SandboxSpec) {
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
    const helperContainer = await this.#createHelper(this.#container(owner));
    const user = await unlessAborted(populate(this.#engine, spec, helperContainer, this.#services), signal);
    const helper = await Helper.connect((options) => attach(helperContainer, options));
    const startHelper = async (): Promise<void> => {
      await promptly(helperContainer.start());
      const forwards = spec.ports.map(({ port, service, target }) => ({
        port,
        target,
        host: service === owner ? '127.0.0.1' : `${service}.test`,
        isShared: answersAsHost(spec),
      }));
      await unlessAborted(promptly(helper.call('listen', { forwards })), signal);
    };
    await this.#startServices(config, signal, startHelper);
    this.#started = true;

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
    if (!this.#started) return undefined;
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
    await removeRun(this.#engine, this.#spec.id);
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
    await allDone(
      Object.keys(config.networks ?? {}).map((name) =>
        createNetwork(this.#engine, this.#prefix + name, members(name), this.#labels),
      ),
    );
    const up = await promptly(composeWith(this.#engine, config, ['up', '--no-start', '--no-build']), 600);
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

  /** Order, hooks and the content of configs are Compose's work. With none, the engine starts everything at once, in half the time. */
  #startContainers(config: ComposeConfig, signal: AbortSignal): { all: Promise<unknown>; owner: Promise<unknown> } {
    const ordering = ['depends_on', 'post_start', 'configs', 'links', 'volumes_from', 'network_mode', 'pid', 'ipc'];
    if (
      servesAsHost(this.#spec) ||
      Object.values(config.services).some((service) => ordering.some((attribute) => service[attribute]))
    ) {
      const all = composeWith(this.#engine, config, ['start'], signal).then((started) => {
        if (started.status !== 0)
          throw new SystemError(`Compose could not start the sandbox:\n${explanation(started)}`);
      });
      return { all, owner: all };
    }
    const owner = promptly(this.#container(this.#spec.agent).container.start());
    const others = this.#services.filter(({ service }) => service !== this.#spec.agent);
    return { all: allDone([owner, ...others.map(({ container }) => promptly(container.start()))]), owner };
  }

  /** `alongside` runs once the agent's network is up, while other services may still be starting. */
  async #startServices(config: ComposeConfig, outer: AbortSignal, alongside: () => Promise<void>): Promise<void> {
    const { agent, startSeconds } = this.#spec;
    using deadline = timeLimit(startSeconds * 1000);
    const signal = AbortSignal.any([outer, deadline.signal]);
    let failure: string | undefined;
    try {
      // Services that call the published ports may do so as they start.
      const isFirst = servesAsHost(this.#spec);
      if (isFirst) await promptly(this.#container(agent).container.start()).then(alongside);
      const { all, owner } = this.#startContainers(config, signal);
      const ready = all.then(() => settled(this.#services, signal));
      [this.#services] = await allDone([ready, isFirst ? owner : owner.then(alongside)]);
      failure = await findFailure(this.#services, agent);
    } catch (error) {
      outer.throwIfAborted();
      const late = deadline.signal.aborted ? `was still not ready after ${startSeconds} seconds` : undefined;
      failure = await findFailure(await refreshed(this.#services), agent, late);
      if (!failure) throw error;
    }
    if (failure) throw new SystemError(failure);
  }
}

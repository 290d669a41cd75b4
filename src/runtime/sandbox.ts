import type { ComposeConfig } from '../compose/config.ts';
import type { Sealed } from '../compose/sealing.ts';
import type { Blobs } from '../transcript/blobs.ts';
import type { Copy, Environment, Port } from '../transcript/environment.ts';
import type { Body, FileChange, FileState } from '../transcript/events.ts';
import type { Tree, TreeFile } from '../transcript/tree.ts';
import type { Container } from './container.ts';
import type { Helper } from './helper.ts';

export interface SandboxSpec {
  id: string;
  compose: ComposeConfig;
  agent: string;
  images: Environment['images'];
  ports: Port[];
  unsealed: string[];
  workspace: Tree;
  /** A benchmark's agent has no workspace. It works in `workdir`, and the helper watches the volume that is there. */
  benchmark?: { workdir?: string; watched?: string };
  copies: (Copy & { files: Tree })[];
  /** Absent when nothing is protected. */
  isProtected?: (path: string) => boolean;
  /** A copied file's bytes, or the path of a file that holds them. */
  content(file: FileState): Buffer | string;
  /** How long the services may take to become ready. */
  startSeconds: number;
  /** No run needs its sandbox for longer than this. A runtime may end it then, for a client that has died. */
  lifeSeconds: number;
}

export interface ServiceLog {
  service: string;
  content: Buffer;
  cut: boolean;
  /** What went wrong with the service, if anything did. */
  failure?: string;
}

/** One run's containers. Disposing of it removes them all, whether or not `start` succeeded. */
export interface Sandbox extends AsyncDisposable {
  /** It holds nothing that the next one needs, such as a port of the host or room in a quota. */
  readonly isApart?: boolean;
  /** Creates and checks everything, starts it, and waits until the services are ready. It may first wait for room. */
  start(signal: AbortSignal, waiting: (why: string) => void): Promise<StartedSandbox>;
  logs(): Promise<ServiceLog[]>;
  /** Why the sandbox no longer works, if it does not. */
  diagnose(): Promise<string | undefined>;
}

/** The run's services other than the agent's, by their names in the Compose file. */
export interface ServiceControl {
  /** One for each replica. */
  logs(service: string): Promise<ServiceLog[]>;
  /** Waits until the service is ready again, and returns why it is not, if it is not. Absent where a runtime cannot. */
  restart?(service: string, seconds: number, signal: AbortSignal): Promise<string | undefined>;
}

/** Files that count as original for the check: hidden ones, and protected ones that were made before the agent started. */
export interface MadeFiles {
  files: TreeFile[];
  blobs: Blobs;
  /** More paths at which the check gets nothing of the agent's. */
  isHidden?(path: string): boolean;
}

/** What has changed in a container's own files, by path. */
export interface ContainerChanges {
  changes: Pick<FileChange, 'path' | 'change'>[];
  /** Why some may be missing. */
  doubt?: string;
}

export interface StartedSandbox {
  description: Body<'sandbox'>;
  /** How long it waited for room. That is not the run's time. */
  waitedMs?: number;
  agent: Container;
  helper: Helper;
  /** Where the helper may still be starting: resolves once it answers, and has opened its ports. */
  helperReady?: Promise<void>;
  /** From now on, a verifier starts from the agent's container as it is at this moment. Absent where a runtime cannot. */
  keepForCheck?(): Promise<void>;
  services: ServiceControl;
  /** A second container of the agent's image, with a throwaway copy of the workspace and the original protected files. */
  verifier(made: MadeFiles): Promise<Container & AsyncDisposable>;
  /** Writes these of the original files into the agent's own workspace. */
  restore(made: MadeFiles, paths: Set<string>): Promise<void>;
  /** The first container of a service. */
  containerOf(service: string): Container;
  /** A new container for a service that has none. It shares the agent's network, and nothing else. */
  separate(service: string): Promise<Container & AsyncDisposable>;
  /** Returns the function that tells what has changed in the agent's container since now. */
  markFiles(): Promise<() => Promise<ContainerChanges>>;
}

export interface ImageOptions {
  /** The folder that the configuration's build contexts start from. */
  folder: string;
  /** Fail rather than pull or build. */
  offline?: boolean;
  /** The images are for a machine of this one, such as `linux/amd64`. A service's own `platform` still holds. */
  platform?: string;
  signal: AbortSignal;
  say(message: string): void;
}

export type Fitted = Pick<Sealed, 'compose' | 'agent' | 'ports' | 'unsealed'> & { serviceTools?: string[] };
/** What a runtime changes or refuses, beyond the seal. */
export type Fit = Pick<Sealed, 'changes' | 'refusals'>;

export interface Runtime {
  name: string;
  platform: string;
  /** Why it can start no sandbox at all. It may still build images, and clean up. */
  refusal?: string;
  /** Pulls and builds what the configuration needs. This comes before a run, and may use the network. */
  prepareImages(compose: ComposeConfig, options: ImageOptions): Promise<Environment['images']>;
  /** What `prepareImages` would have to pull or build, in words. */
  missingImages(compose: ComposeConfig, folder: string): Promise<string[]>;
  /** The very image that was recorded or, failing that, the one that now has its name. The id is empty where only a pull will tell it. */
  findImage(recorded: Environment['images'][string], platform?: string): Promise<typeof recorded | undefined>;
  /** An image's working directory. Undefined where only a container of it would tell. */
  workdirOf(image: Environment['images'][string]): Promise<string | undefined>;
  /** The most CPUs that a container may ask for. Absent where it may ask for any number. */
  cpus?(): Promise<number>;
  sandbox(spec: SandboxSpec): Sandbox;
  /** Removes what dead runs left behind, and returns their ids. */
  collect(): Promise<string[]>;
}

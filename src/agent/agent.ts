import type { Gateway, Observer } from '../gateway/gateway.ts';
import type { Meter } from '../gateway/meter.ts';
import type { Protocol } from '../protocols/protocol.ts';
import type { StartedSandbox } from '../runtime/sandbox.ts';
import type { TaskSpec } from '../settings/task-spec.ts';
import type { Environment } from '../transcript/environment.ts';
import type { TreeFile } from '../transcript/tree.ts';
import type { TranscriptWriter } from '../transcript/writer.ts';
import type { Watcher } from '../workspace/watcher.ts';
import type { Downloads } from './access.ts';
import type { Oversight } from './oversight.ts';
import type { Profile } from './shell/profile.ts';
import type { Shell } from './shell/shell.ts';

/** What an agent has to work with in one run. */
export interface RunContext {
  task: TaskSpec;
  model: string;
  protocol: Protocol;
  environment: Environment;
  /** What the user gave for the variables that a benchmark's task asks for. */
  variables: Record<string, string>;
  sandbox: StartedSandbox;
  /** A shell in the agent's container, started already. */
  shell: Shell;
  /** What the agent's commands and the check start with. It is settled before the first step. */
  profile: Profile;
  /** The files that `setup` made under `protect`. */
  protectedBySetup: TreeFile[];
  transcript: TranscriptWriter;
  watcher: Watcher;
  meter: Meter;
  oversight: Oversight;
  downloads: Downloads;
  /** The run's placeholder API key. */
  token: string;
  /** Also opens it to the sandbox, where only a holder of the token is served. */
  openGateway(observer: Observer, scope?: Pick<RunContext, 'token' | 'halt' | 'signal'>): Gateway;
  /** How long a step's command may take, where that is less than `limits.commandSeconds`. */
  secondsFor?(step: number): number;
  /** An external agent gets no reply whose calls start with this step until this resolves. It may throw a Halt. */
  hold?(step: number): Promise<void>;
  halt(reason: unknown): void;
  signal: AbortSignal;
}

export interface Agent {
  /** Works until the agent says that it is done, or throws why it could not. `feedback` is from a failed verification. */
  attempt(feedback?: string): Promise<void>;
  /** Why a failed check says nothing of the model, if it does not. */
  apiFailure?(): Error | undefined;
  /** Records what is still unrecorded, however the run ended. */
  finish?(): void;
}

const FIXED_DATE = '2020-01-01T00:00:00Z';

/** Variables for every process that belljar starts in the sandbox. */
export const SANDBOX_VARIABLES: Record<string, string> = {
  // The same commits get the same ids in every run.
  GIT_AUTHOR_DATE: FIXED_DATE,
  GIT_COMMITTER_DATE: FIXED_DATE,
  // With protected files, /workspace belongs to another user.
  GIT_CONFIG_COUNT: '1',
  GIT_CONFIG_KEY_0: 'safe.directory',
  GIT_CONFIG_VALUE_0: '*',
  // Python trusts a cached module of the same size and second, and steps come faster than that.
  PYTHONDONTWRITEBYTECODE: '1',
  PAGER: 'cat',
  TERM: 'dumb',
};

import { canonical, mapStrings } from '../json.ts';
import { deedsOf } from '../transcript/deeds.ts';
import type { Body } from '../transcript/events.ts';
import type { Run, Step } from '../transcript/run.ts';
import {
  type Alignment,
  type Aspect,
  alignRuns,
  inStoryOrder,
  otherSetup,
  type Referee,
  type Setup,
  sawFiles,
  wordOf,
} from './divergence.ts';
import { linesInCommon, type Normalise, normaliser, sameButForPids } from './noise.ts';
import { netChanges, patchOf, sameChanges } from './patch.ts';
import { diffSettings, type SettingsDiff } from './settings.ts';

export interface Comparison extends Alignment<Run>, SettingsDiff {
  normalise: Normalise;
}

export interface CompareOptions {
  /** Treat nothing as noise. */
  exact?: boolean;
  /** More patterns of noise. */
  noise?: string[];
}

type Output = Pick<Body<'result'>, 'output' | 'exitCode' | 'timedOut' | 'pids' | 'raw' | 'digest'>;

/** Compares the parts of two runs, with one idea of what is noise. */
export class Judge implements Referee<Run> {
  readonly normalise: Normalise;
  readonly #exact: boolean;
  readonly #runs: Run[];
  readonly #isAcrossAgents: boolean;
  readonly #stored = new Map<string, string>();
  readonly #ofOneRun = new Map<string, boolean>();

  constructor(runs: Run[], { exact = false, noise }: CompareOptions) {
    this.#exact = exact;
    this.#runs = runs;
    this.#isAcrossAgents = new Set(runs.map(({ header }) => header.imported?.format ?? header.task.command)).size > 1;
    this.normalise = exact ? (text) => text : normaliser(runs, noise);
  }

  /** Between different agents, only what a step does is compared, and not the tool that it takes for that. */
  readonly action = (step: Step): string => {
    const deeds = this.#isAcrossAgents ? deedsOf(step) : [];
    const common = deeds.map(
      ({ kind, ...rest }) => [kind, 'path' in rest ? { ...rest, path: rest.path.split('/').at(-1) } : rest] as const,
    );
    return (common.length > 0 ? common : [[step.tool, step.input] as const])
      .map(([name, input]) => `${name} ${canonical(mapStrings(input, this.#normaliseAction))}`)
      .join();
  };

  /** What the model writes is its own choice. Only a name that it picked up from one run, and not from all, is noise. */
  readonly #normaliseAction: Normalise = (text) => {
    const normal = this.normalise(text);
    if (normal === text || /<(time|duration)>/.test(normal)) return text;
    const names = text.match(/\w[\w.-]*/g)?.filter((word) => !normal.includes(word)) ?? [];
    return normal.includes('<noise>') || names.every((name) => this.#isOfOneRun(name)) ? normal : text;
  };

  #isOfOneRun(name: string): boolean {
    const known = this.#ofOneRun.get(name);
    if (known !== undefined) return known;
    const holders = this.#runs.filter(({ steps }) => steps.some(({ result }) => result?.output.includes(name))).length;
    this.#ofOneRun.set(name, holders > 0 && holders < this.#runs.length);
    return this.#isOfOneRun(name);
  }

  sameOutput(a: Output, b: Output): boolean {
    if (
      a.timedOut !== b.timedOut ||
      (a.exitCode !== undefined && b.exitCode !== undefined && a.exitCode !== b.exitCode)
    )
      return false;
    // With all that was kept equal to the byte, there is no noise to explain a difference in what was cut.
    if (a.output === b.output) return a.raw === b.raw && a.digest === b.digest;
    const [textA, textB] = a.digest && b.digest ? linesInCommon(a.output, b.output) : [a.output, b.output];
    return !this.#exact && sameButForPids(this.normalise(textA), this.normalise(textB), a.pids, b.pids);
  }

  /** How the effects of two steps differ. */
  effects(a: Run, stepA: Step, b: Run, stepB: Step): Aspect[] {
    const [one, other] = [stepA.result, stepB.result];
    const sameResult = one && other ? one.isError === other.isError && this.sameOutput(one, other) : one === other;
    const sameFiles =
      !sawFiles(a, b) ||
      sameChanges(
        { run: a, changes: netChanges(stepA.files) },
        { run: b, changes: netChanges(stepB.files) },
        this.normalise,
      );
    const sameWord = wordOf(stepA.decision) === wordOf(stepB.decision);
    return [
      ...(sameWord ? [] : ['decision' as const]),
      ...(sameResult ? [] : ['result' as const]),
      ...(sameFiles ? [] : ['files' as const]),
    ];
  }

  sameVerdict(a: Body<'verdict'> | undefined, b: Body<'verdict'> | undefined): boolean {
    return a && b
      ? a.passed === b.passed && a.blocked === b.blocked && (a.by === 'agent' || this.sameOutput(a, b))
      : a === b;
  }

  /** A time or an id in a file is noise only when the same actions put it there. */
  samePatch(a: Run, b: Run): boolean {
    const actions = ({ steps }: Run): string =>
      inStoryOrder(steps)
        .map((step) => this.action(step))
        .join();
    const same = (normalise: Normalise): boolean =>
      sameChanges({ run: a, changes: patchOf(a) }, { run: b, changes: patchOf(b) }, normalise);
    return same((text) => text) || (same(this.normalise) && actions(a) === actions(b));
  }

  setupOf(run: Run): Setup {
    const { opening, blobs, header } = run;
    const stored = (digest: string | undefined): string | undefined =>
      opening && (digest ? (this.#stored.get(digest) ?? this.#store(digest, blobs.read(digest).toString())) : '');
    return {
      goal: this.normalise(header.task.goal),
      "tester (a test's saved script, or the agent)":
        run.verdictBy === 'command' ? undefined : (run.verdictBy ?? undefined),
      'system prompt': stored(opening?.system),
      'tool set': stored(opening?.tools),
    };
  }

  #store(digest: string, json: string): string {
    const text = this.normalise(json.replaceAll('\\n', '\n'));
    this.#stored.set(digest, text);
    return text;
  }

  /** Which of the goal, the system prompt and the tools differs. */
  setup(a: Run, b: Run): string | undefined {
    return otherSetup(this.setupOf(a), this.setupOf(b));
  }
}

/** Aligns two runs, and finds where they first part and why. */
export function compare(a: Run, b: Run, options: CompareOptions = {}): Comparison {
  const judge = new Judge([a, b], options);
  return { ...alignRuns(a, b, judge), ...diffSettings(a, b), normalise: judge.normalise };
}

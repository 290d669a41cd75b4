import { sha256 } from '../lib/hash.ts';
import { canonical, mapStrings, tryParse } from '../lib/json.ts';
import { remembered } from '../lib/remembered.ts';
import { promptText, toolsText } from '../protocols/setup.ts';
import { actionsOf } from '../transcript/actions.ts';
import type { Body } from '../transcript/events.ts';
import type { Run, Step } from '../transcript/run.ts';
import type { Turn } from '../transcript/turns.ts';
import { align } from './align.ts';
import { filesText, ruleOnFiles, sameFiles } from './chance/files.ts';
import { type Output, ruleOnOutputs, sameBytes, sameStatus } from './chance/outputs.ts';
import { type Rules, type Ruling, SAME, type Sample } from './chance/sample.ts';
import { ruleOnTexts } from './chance/texts.ts';
import { ruleOnTrimming } from './chance/trimming.ts';
import {
  type Aspect,
  inReadingOrder,
  type Matcher,
  SETUP_PARTS,
  type SetupPart,
  sawFiles,
  wordOf,
} from './divergence.ts';
import { type Normalise, normaliser, ownPatterns, sandboxNames } from './noise.ts';
import { checkOf, elsewhereOf, filesOf, finalPatchOf, resultOf, setupText, turnOf } from './parts.ts';
import { changedElsewhere } from './patch.ts';

export interface CompareOptions {
  /** Treat nothing as noise. */
  exact?: boolean;
  /** More patterns of noise. */
  noise?: string[];
  /** Controls can be had, so nothing is taken for chance by its looks. */
  measure?: boolean;
}

/** One kind of part: how to tell that two are equal to the byte, and how to rule on two that may not be. */
interface Kind<Part> {
  equal(a: Part, b: Part): boolean;
  rule(a: Part, b: Part, controls: Part[], rules: Rules): Ruling;
  text(part: Part): string;
}

const OUTPUT: Kind<Output> = {
  equal: (a, b) => sameStatus(a, b) && sameBytes(a, b),
  rule: ruleOnOutputs,
  text: ({ result }) => result.output,
};
const FILES = { equal: sameFiles, rule: ruleOnFiles, text: filesText };
const TEXT: Kind<Sample> = { equal: (a, b) => a.text === b.text, rule: ruleOnTexts, text: ({ text }) => text };

/** A run, and how to find one part of it, there and in its repeats. */
type Side<Part> = [run: Run, partIn: (run: Run) => Part | undefined];

const swapped = (ruling: Ruling): Ruling => ({
  ...ruling,
  ignored: ruling.ignored.map(({ why, a, b }) => ({ why, a: b, b: a })),
  shown: () => ruling.shown().reverse() as [string, string],
});

/** Compares the parts of runs, with one idea of what is chance. */
export class Judge implements Matcher<Run> {
  readonly normalise: Normalise;
  readonly #options: CompareOptions;
  readonly #rules: Omit<Rules, 'guess'>;
  readonly #runs: Run[];
  readonly #isAcrossAgents: boolean;
  readonly #isAcrossApis: boolean;
  readonly #stored = new Map<string, string>();
  readonly #ofOneRun = new Map<string, boolean>();
  readonly #repeated = new Map<Run, Map<Run, Map<Step | undefined, Step | undefined>>>();

  constructor(runs: Run[], options: CompareOptions) {
    const all = runs.flatMap((run) => [run, ...(run.controls ?? run.replays ?? [])]);
    this.#options = options;
    this.#runs = runs;
    this.#isAcrossAgents = new Set(runs.map(({ header }) => header.imported?.format ?? header.task.command)).size > 1;
    this.#isAcrossApis = new Set(runs.map(({ header }) => header.model.api)).size > 1;
    this.normalise = options.exact ? (text) => text : normaliser(runs, options.noise);
    this.#rules = { noise: options.exact ? [] : ownPatterns(runs, options.noise), names: sandboxNames(all) };
  }

  /** Between different agents, only what a step does is compared, and not the tool that it takes for that. */
  readonly action = remembered((step: Step): string => {
    const actions = this.#isAcrossAgents ? actionsOf(step) : [];
    const common = actions.map(
      ({ kind, ...rest }) => [kind, 'path' in rest ? { ...rest, path: rest.path.split('/').at(-1) } : rest] as const,
    );
    return (common.length > 0 ? common : [[step.tool, step.input] as const])
      .map(([name, input]) => `${name} ${canonical(mapStrings(input, this.#normaliseAction))}`)
      .join();
  });

  /** A digest of all that a run did. */
  readonly actions = remembered(({ steps }: Run): string => sha256(inReadingOrder(steps).map(this.action).join()));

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

  /** The step with which `repeat` executed this one again. Subagents' steps are numbered otherwise in every run. */
  #stepIn(repeat: Run, run: Run, step: Step): Step | undefined {
    if (repeat === run) return step;
    const known = this.#repeated.get(run) ?? new Map();
    if (!known.has(repeat)) {
      const [own = [], others = []] = [run, repeat].map(({ steps }) => inReadingOrder(steps));
      const [keys = [], otherKeys = []] = [own, others].map((steps) => steps.map(this.action));
      const pairs = align(keys, otherKeys, () => []).filter(([i, j]) => keys[i ?? -1] === otherKeys[j ?? -1]);
      this.#repeated.set(run, known.set(repeat, new Map(pairs.map(([i, j]) => [own[i ?? -1], others[j ?? -1]]))));
    }
    return known.get(repeat).get(step);
  }

  /** The repeats of a part that show what varies in it. A recording's replays do only where they agree with it. */
  #controlsOf<Part>(kind: Kind<Part>, [run, partIn]: Side<Part>, own: Part): Part[] {
    const repeats = (run.controls ?? run.replays ?? []).flatMap((repeat) => partIn(repeat) ?? []);
    const [first, ...rest] = repeats;
    if (run.controls || !first) return repeats;
    return kind.rule(own, first, rest, { ...this.#rules, guess: false }).same ? repeats : [];
  }

  #rule<Part>(kind: Kind<Part>, sideA: Side<Part>, sideB: Side<Part>): Ruling {
    const [a, b] = [sideA, sideB].map(([run, partIn]) => partIn(run));
    const plainly = (same: boolean): Ruling =>
      same ? SAME : { ...SAME, same, shown: () => [a ? kind.text(a) : '', b ? kind.text(b) : ''] };
    if (!a || !b) return plainly(a === b);
    const isEqual = kind.equal(a, b);
    if (this.#options.exact) return plainly(isEqual);
    if (isEqual && !sideA[0].controls && !sideB[0].controls) return SAME;
    const measured = { ...this.#rules, guess: false };
    const ofB = this.#controlsOf(kind, sideB, b);
    const ofA = this.#options.measure || (ofB.length > 0 && sideB[0].controls) ? [] : this.#controlsOf(kind, sideA, a);
    if (ofA.length > 0) return swapped(kind.rule(b, a, ofA, measured));
    return kind.rule(a, b, ofB, { ...measured, guess: ofB.length === 0 && !this.#options.measure });
  }

  #ruleOnSteps<Part>(
    kind: Kind<Part>,
    partOf: (run: Run, step: Step | undefined) => Part | undefined,
    ...[a, stepA, b, stepB]: [Run, Step, Run, Step]
  ): Ruling {
    const side = (run: Run, step: Step): Side<Part> => [run, (each) => partOf(each, this.#stepIn(each, run, step))];
    return this.#rule(kind, side(a, stepA), side(b, stepB));
  }

  result(a: Run, stepA: Step, b: Run, stepB: Step): Ruling {
    const ruling = this.#ruleOnSteps(OUTPUT, resultOf, a, stepA, b, stepB);
    const mayTrim = ({ header }: Run): boolean => Boolean(header.imported) || header.task.preset === 'gemini-cli';
    const mayBeTrimmed = this.#isAcrossAgents && !this.#options.exact && [a, b].some(mayTrim);
    return (mayBeTrimmed && !ruling.same && ruleOnTrimming(resultOf(a, stepA), resultOf(b, stepB))) || ruling;
  }

  files(a: Run, stepA: Step, b: Run, stepB: Step): Ruling {
    if (!sawFiles(a, b) || stepA.files.length + stepB.files.length === 0) return SAME;
    return this.#ruleOnSteps(FILES, filesOf, a, stepA, b, stepB);
  }

  verdict(a: Run, verdictA: Body<'verdict'> | undefined, b: Run, verdictB: Body<'verdict'> | undefined): Ruling {
    const side = (run: Run, verdict: Body<'verdict'> | undefined): Side<Output> => [
      run,
      (each) => checkOf(each, verdict && each.verdicts[run.verdicts.indexOf(verdict)]),
    ];
    return this.#rule(OUTPUT, side(a, verdictA), side(b, verdictB));
  }

  /** A turn that one run lacks is one in which it sent nothing. */
  turn(a: Run, turnA: Turn | undefined, b: Run, turnB: Turn | undefined): Ruling {
    const key = (turnA ?? turnB)?.key;
    const partIn = (run: Run): Sample =>
      turnOf(
        run,
        run.turns.find((turn) => turn.key === key),
      );
    return this.#rule(TEXT, [a, partIn], [b, partIn]);
  }

  patch(a: Run, b: Run): Ruling {
    return this.#rule(FILES, [a, finalPatchOf], [b, finalPatchOf]);
  }

  elsewhere(a: Run, b: Run): Ruling {
    return this.#rule(TEXT, [a, elsewhereOf], [b, elsewhereOf]);
  }

  /** A part that one of the runs does not know is not compared. */
  setupPart(part: SetupPart, a: Run, b: Run): Ruling {
    const partIn = (run: Run): Sample | undefined => {
      const text = this.setupOf(run)[part];
      return text === undefined ? undefined : setupText(run, text);
    };
    return partIn(a) && partIn(b) ? this.#rule(TEXT, [a, partIn], [b, partIn]) : SAME;
  }

  setupOf({ opening, blobs, header, verdictBy, setup }: Run): Record<SetupPart, string | undefined> {
    const stored = (digest: string | undefined, unwrapped: (value: unknown) => string): string | undefined => {
      if (!opening || !digest) return opening && '';
      if (!this.#stored.has(digest)) {
        const json = blobs.read(digest).toString();
        this.#stored.set(digest, this.#isAcrossApis ? unwrapped(tryParse(json)) : json.replaceAll('\\n', '\n'));
      }
      return this.#stored.get(digest);
    };
    return {
      goal: header.task.goal,
      // An installer's output and the files that it generates vary by chance. What matters of them shows in the steps.
      'result of "setup"':
        setup &&
        [setup.passed ? 'passed' : 'failed', ...setup.changes.map(({ change, path }) => `${change} ${path}`)].join(
          '\n',
        ),
      "tester (a test's saved script, or the agent)": verdictBy === 'command' ? undefined : (verdictBy ?? undefined),
      'system prompt': stored(opening?.system, promptText),
      'tool set': stored(opening?.tools, toolsText),
    };
  }

  effects(a: Run, stepA: Step, b: Run, stepB: Step): Aspect[] {
    return [
      ...(wordOf(stepA.decision) === wordOf(stepB.decision) ? [] : ['decision' as const]),
      ...(this.result(a, stepA, b, stepB).same ? [] : ['result' as const]),
      ...(this.files(a, stepA, b, stepB).same ? [] : ['files' as const]),
    ];
  }

  sameVerdict(...verdicts: Parameters<Judge['verdict']>): boolean {
    return this.verdict(...verdicts).same;
  }

  sameTurn(...turns: Parameters<Judge['turn']>): boolean {
    return this.turn(...turns).same;
  }

  /** A time or an id in a file is chance only when the same actions put it there. */
  samePatch(a: Run, b: Run): boolean {
    const isSame =
      sameFiles(finalPatchOf(a), finalPatchOf(b)) || (this.actions(a) === this.actions(b) && this.patch(a, b).same);
    return isSame && (a.elsewhere.length + b.elsewhere.length === 0 || this.elsewhere(a, b).same);
  }

  hasPatch(run: Run): boolean {
    return finalPatchOf(run).changes.length + changedElsewhere(run).length > 0;
  }

  setup(a: Run, b: Run): SetupPart | undefined {
    return SETUP_PARTS.find((part) => !this.setupPart(part, a, b).same);
  }
}

// What `bisect RUN` found, in words.

import { abridged, oneLine, plural, table } from '../../lib/text.ts';
import { settingLines } from '../../report/comparisons/answer.ts';
import { stepText } from '../../report/show.ts';
import type { Style } from '../../report/style.ts';
import { inputText } from '../../transcript/actions.ts';
import type { Run, Step } from '../../transcript/run.ts';
import type { Answer } from '../report.ts';
import { resultOf, troubleOf, wordsFor } from '../verdicts.ts';
import type { StepBisection } from './bisect.ts';
import { turnsIn } from './search.ts';

const MAX_STEPS_SHOWN = 5;

const placeOf = (point: number): string => (point === 0 ? 'before step 1' : `after step ${point}`);

export const stepInWords = (step: Step): string =>
  `step ${step.n} (${oneLine(`${step.tool}: ${inputText(step).trim().split('\n')[0]}`, 100)})`;

export const runInWords = ({ header }: Run): string => `run ${oneLine(header.id)} of "${oneLine(header.task.name)}"`;

/** What the check said at each point, with each verdict once. */
function verdictsOf({ probes }: StepBisection): Map<number, string[]> {
  const byPoint = [...Map.groupBy(probes, ({ point }) => point)];
  return new Map(
    byPoint.map(([point, own]) => [point, [...new Set(own.flatMap(({ result }) => (result ? wordsFor(result) : [])))]]),
  );
}

function sentenceOf(found: StepBisection, steps: Step[]): string {
  const { finding, original, probes, states } = found;
  const verdicts = verdictsOf(found);
  const [run, final] = [runInWords(original), [...verdicts.values()].at(-1)?.[0]];
  switch (finding.kind) {
    case 'found': {
      const [first, ...more] = steps as [Step, ...Step[]];
      const which = more.length > 0 ? `one of the steps ${first.n} to ${finding.after}` : stepInWords(first);
      const isQuiet = more.length === 0 && first.files.length === 0;
      const wasChecked = isQuiet && original.verdicts.some(({ afterStep }) => afterStep === finding.before);
      return [
        `In ${run}, the check ${verdicts.get(finding.before)?.[0]} before ${which} and ${final} ${found.isFixed ? 'after it' : 'from then on'}`,
        isQuiet ? ', although it changes no file.' : '.',
        wasChecked ? " The run's own check came just before that step, and may be what changed the app." : '',
      ].join('');
    }
    case 'always': {
      const where =
        verdicts.size === states ? 'after every step' : `at each of the ${verdicts.size} points tried, of ${states}`;
      return `In ${run}, no step was found to turn the check: it ${final} ${verdicts.has(0) ? 'before the first step, and ' : ''}${where}.`;
    }
    case 'flaky':
      return `In ${run}, no step can be blamed, as the check is flaky: ${placeOf(finding.point)}, it ${verdicts.get(finding.point)?.join(' in one replay and ')} in another.`;
    case 'unconfirmed': {
      const recorded = resultOf(original);
      return `In ${run}, no step can be blamed: the check ${recorded && wordsFor(recorded)} in the recording, but ${final} in its replays${found.changed.length > 0 ? ', and the project has changed. Try --recorded' : ''}.`;
    }
    case 'unresolved': {
      const { run: trial } = probes.find(({ point }) => point === finding.point) as StepBisection['probes'][number];
      return `In ${run}, no step was found, as the check gave no verdict ${placeOf(finding.point)}: ${troubleOf(trial)} See: belljar show ${trial.header.id}`;
    }
  }
}

export function stepsAnswer(found: StepBisection): Answer {
  const { finding, original, probes, states, changed } = found;
  const verdicts = verdictsOf(found);
  const steps = finding.kind === 'found' ? original.steps.slice(finding.before, finding.after) : [];
  const turns = turnsIn([...verdicts.values()].flatMap((own) => own.slice(0, 1)));
  const skipped = [...verdicts].flatMap(([point, own]) => (own.length === 0 ? point : []));
  const isPart = verdicts.size < states;
  const notes = [
    turns > 1 && `The verdict turned more than once: ${turns} times among the points tried. This is the last of them.`,
    isPart && (turns > 1 || finding.kind === 'always') && '--every tries all the points.',
    steps.length > 1 &&
      original.header.task.command &&
      'Between calls that the agent made at once, or its subagents side by side, there is no state to check.',
    skipped.length > 0 && `The check gave no verdict ${oneLine(skipped.map(placeOf).join(', '), 300)}.`,
    changed.length > 0 &&
      `The sandbox is not the recorded one: ${oneLine(settingLines({ settings: changed, notComparable: [] }).join('; '), 500)}. --recorded starts it as it was.`,
  ].filter((note) => typeof note === 'string' && note !== '') as string[];

  const paragraphs = (style: Style): string[] => {
    const rows = [...verdicts].map(([point, own]) => [`  ${placeOf(point)}`, own.join(', or ') || 'no verdict']);
    const shown = steps.slice(0, MAX_STEPS_SHOWN).map((step) => stepText(original, step, style));
    return [
      `${style.bold('The check:')}\n${abridged(table(rows).split('\n'), 200).join('\n')}`,
      ...shown,
      ...(steps.length > shown.length ? [`… ${plural(steps.length - shown.length, 'more step')}`] : []),
    ];
  };
  const [first] = steps;
  return {
    answer: finding.kind,
    sentence: sentenceOf(found, steps),
    flags: [...new Set([first, steps.at(-1)])].flatMap((step) => (step ? ['--at', String(step.n)] : [])),
    notes,
    paragraphs,
    picture: {
      question: 'step',
      steps: steps.map(({ n }) => n),
      points: [...Map.groupBy(probes, ({ point }) => point)].map(([afterStep, own]) => ({
        afterStep,
        passed: own.filter(({ result }) => result?.passed).length,
        runs: own.filter(({ result }) => result).length,
      })),
    },
    json: {
      step: first?.n ?? (finding.kind === 'always' && verdicts.has(0) ? 0 : null),
      steps: steps.map(({ n }) => n),
      files: steps.flatMap(({ files }) => files.map(({ path, change }) => ({ path, change }))),
      turns,
      points: probes.map(({ point, result, run }) => ({
        afterStep: point,
        passed: result?.passed ?? null,
        rewards: result?.rewards ?? {},
        id: run.header.id,
      })),
    },
  };
}

import type { Marker } from '../diff/marks.ts';
import { abridged, oneLine } from '../lib/text.ts';
import { msBetween } from '../lib/time.ts';
import { MAX_REWARD_NAMES } from '../report/experiments/scores.ts';
import { rewardNumber } from '../report/rewards.ts';
import { logText } from '../report/show.ts';
import { PLAIN } from '../report/style.ts';
import * as say from '../report/summary.ts';
import { actionsOf, inputText } from '../transcript/actions.ts';
import { byEnd, type Run, type Step, thoughtOf } from '../transcript/run.ts';
import type { Contents } from './contents.ts';
import { findingViews, type Reviewed } from './findings.ts';
import { endId, notesOf, verdictId } from './notes.ts';
import type { Fact, Note, RunRow, RunView, StepView, Tone } from './page.ts';
import { changesFiles, finalPatch, orWhyNot, stepPatch } from './patches.ts';

/** The results of an external agent's reply all come with its next request. Their one time stands at the last of them. */
function toolMsOf({ n, turn, time, result }: Step, { header, steps }: Run): number {
  if (result?.ms !== undefined || header.imported || steps[n]?.turn === turn) return result?.ms ?? 0;
  return msBetween(time, result?.time) ?? 0;
}

function stepView(step: Step, run: Run, contents: Contents, marker: Marker | undefined): StepView {
  const { n, parentStep, result, decision, tokens, endsAfter } = step;
  const [action] = actionsOf(step);
  return {
    n,
    parentStep,
    tool: oneLine(step.tool, 64),
    reported: step.mode === 'reported',
    input: contents.text(inputText(step)),
    file: action && 'path' in action ? oneLine(action.path.replace(/.*[/\\](?=.)/s, ''), 80) : undefined,
    said: contents.text(step.said),
    thought: contents.text(thoughtOf(step)),
    result: result && {
      output: contents.text(result.output),
      // A screenshot from after later steps is shown after them.
      images: (endsAfter ? [] : (result.images ?? [])).map((image) => contents.image(image, run.blobs)),
    },
    status: run.running && !result ? '' : say.statusText(result),
    decision: decision && say.decisionLabel(decision),
    patch: contents.text(stepPatch(step, run)),
    changesFiles: changesFiles(step, run),
    tokens,
    modelMs: Math.round(step.modelMs),
    toolMs: Math.round(toolMsOf(step, run)),
    marks: marker?.step(run, step),
  };
}

function factsOf(run: Run, { integrity, judges = [] }: Reviewed, { audit, tokens }: RunRow): Fact[] {
  const opened = say.openings(run).join('; ');
  const isSealed = run.sandbox !== undefined && !run.header.imported;
  const signed = integrity?.signature === 'unchecked' ? ', signed (key not checked)' : ', unsigned';
  const fact = (name: string, value: string, tone: Tone = 'plain'): Fact => ({ name, value, tone });
  const rewards = Object.entries(run.rewards ?? {}).slice(0, MAX_REWARD_NAMES);
  const { outputTokens } = run.totals;
  return [
    ...(tokens === null && outputTokens > 0 ? [fact('Output tokens', outputTokens.toLocaleString('en-US'))] : []),
    ...rewards.map(([name, value]) =>
      fact(name === 'reward' ? 'Reward' : `Reward ${oneLine(name, 40)}`, rewardNumber(value)),
    ),
    opened
      ? fact('Seal', opened, 'bad')
      : fact('Seal', isSealed ? 'sealed' : 'not recorded', isSealed ? 'good' : 'plain'),
    !integrity || integrity.state === 'imported'
      ? fact('Integrity', 'imported')
      : run.running && integrity.state !== 'altered'
        ? fact('Integrity', 'intact so far')
        : fact('Integrity', integrity.state + (integrity.ok ? signed : ''), integrity.ok ? 'good' : 'bad'),
    fact('Audit', audit?.value ?? 'unknown', audit?.tone),
    ...(judges.length > 0 ? [fact('Judge', judges.join(', '))] : []),
  ];
}

/** `marker` is absent when the run is alone on its page. */
export function runView(run: Run, row: RunRow, reviewed: Reviewed, contents: Contents, marker?: Marker): RunView {
  const { header, steps, outcome, reasonCode, decisions } = run;
  const frames = byEnd(steps).flatMap(({ n, result, endsAfter }) =>
    (result?.images ?? []).map((image) => ({
      image: contents.image(image, run.blobs),
      step: n,
      at: endsAfter ? endId(n) : `step-${n}`,
    })),
  );
  const notes = notesOf(run, contents);
  const noteNamed = new Map(notes.map((note) => [note.id, note]));
  return {
    row,
    header: {
      id: row.id,
      time: header.time,
      imported: header.imported?.format,
      task: { name: row.task, noise: header.task.noise },
    },
    sandbox: run.sandbox && { names: run.sandbox.names },
    outcome,
    reasonCode,
    decisions,
    facts: factsOf(run, reviewed, row),
    remarks: [
      ...say.remarks(run, PLAIN),
      ...abridged(run.running ? [] : reviewed.gaps, 10).map((gap) => `not audited: ${oneLine(gap, 400)}`),
    ].map((remark) => remark.trim()),
    goal: contents.text(header.task.goal),
    steps: steps.map((step) => stepView(step, run, contents, marker)),
    turns: run.turns.map((turn) => {
      const { n, key, follows, afterStep } = turn;
      return { n, key, follows, afterStep, mark: marker?.turn(run, turn) };
    }),
    verdicts: run.verdicts.map((verdict, at) => {
      const { passed, afterStep } = verdict;
      return { passed, afterStep, mark: marker?.verdict(run, verdict), note: noteNamed.get(verdictId(at)) as Note };
    }),
    notes,
    frames,
    findings: findingViews(reviewed),
    patch: contents.text(finalPatch(run)),
    logs: [...new Set(run.logs.map(({ service }) => service))].map((service) => ({
      name: oneLine(service),
      text: contents.text(orWhyNot(() => logText(run, service))),
    })),
  };
}

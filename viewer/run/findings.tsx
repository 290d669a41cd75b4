import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { messageOf } from '../../src/lib/errors.ts';
import type { FindingView, RunView, Tone } from '../../src/view/page.ts';
import { isServed, type Searched } from '../data.ts';
import { linkTo } from '../route.ts';
import { rowsInSight } from '../rows.tsx';
import { ask, askAgain } from '../server.ts';
import { Found } from '../text.tsx';

const SEVERITY_TONE: Record<FindingView['severity'], Tone> = { error: 'bad', warning: 'warn', info: 'plain' };
const MOST_LISTED = 30;

export const toneOf = ({ severity, mark }: FindingView): Tone => (mark === 'wrong' ? 'plain' : SEVERITY_TONE[severity]);
export const findingTexts = ({ rule, evidence, remarks }: FindingView): Searched => [rule, evidence, ...remarks];

/** The marks that were made here and are not yet in the page, by the finding's id. */
const unseen = new Map<string, FindingView['mark']>();
/** Marks are saved in the order in which they were made. */
let saving: Promise<unknown> = Promise.resolve();

/** A second press takes the mark back. A note is saved with its mark, or when it is changed after that. */
function Marking({ finding, run }: { finding: FindingView; run: RunView }): JSX.Element {
  const { id } = finding;
  const [note, setNote] = useState(finding.note ?? '');
  const [state, setState] = useState({ isSaving: false, problem: '' });
  if (unseen.get(id) === finding.mark && !state.isSaving) unseen.delete(id);
  const mark = unseen.has(id) ? unseen.get(id) : finding.mark;
  const save = (chosen: FindingView['mark']): void => {
    unseen.set(id, chosen);
    setState({ isSaving: true, problem: '' });
    saving = saving.then(async () => {
      const question = { ask: 'mark', run: run.row.key, id, mark: chosen ?? '', note } as const;
      const problem = await ask(question).then(
        () => '',
        (error) => `The mark was not saved. ${messageOf(error)}`,
      );
      if (problem) unseen.delete(id);
      setState({ isSaving: false, problem });
      askAgain();
    });
  };
  return (
    <span class="choice marking">
      {(['right', 'wrong'] as const).map((each) => (
        <button
          key={each}
          type="button"
          data-mark={each}
          aria-pressed={each === mark}
          onClick={() => save(each === mark ? undefined : each)}
        >
          {each === 'right' ? 'Right' : 'Wrong'}
        </button>
      ))}
      <input
        aria-label="A note to the mark"
        placeholder="Note"
        maxLength={2000}
        value={note}
        onInput={({ currentTarget }) => setNote(currentTarget.value)}
        onChange={() => mark && save(mark)}
        onKeyDown={({ key, currentTarget }) => key === 'Enter' && currentTarget.blur()}
      />
      <span class={state.problem ? 'bad' : 'aside'} role="status">
        {state.problem || (state.isSaving ? 'Saving…' : note && !mark && 'A note is saved with a mark.')}
      </span>
    </span>
  );
}

/** For the keys "r" and "w": marks the first finding that has no mark, or else the last, of the current row while that is in sight. */
export function markCurrent(mark: 'right' | 'wrong'): void {
  const all = [
    ...(rowsInSight()
      .find((row) => row.ariaCurrent)
      ?.querySelectorAll('.marking') ?? []),
  ];
  const chosen = all.find((each) => !each.querySelector('[aria-pressed=true]')) ?? all.at(-1);
  chosen?.scrollIntoView({ block: 'nearest' });
  chosen?.querySelector<HTMLElement>(`[data-mark=${mark}]`)?.click();
}

export function Finding({
  finding,
  run,
  isBrief,
}: {
  finding: FindingView;
  run: RunView;
  isBrief?: boolean;
}): JSX.Element {
  const { severity, rule, qualifiers, evidence, why, remarks, mark, note, canBeMarked } = finding;
  return (
    <>
      <b class={`${toneOf(finding)} ${mark === 'wrong' ? 'dismissed' : ''}`}>
        <Found text={`${severity}: ${rule}${qualifiers}`} />
      </b>{' '}
      <code>
        <Found text={evidence} />
      </code>
      {[...(isBrief ? [] : [why]), ...remarks, ...(mark ? [`Marked ${mark}${note ? `: ${note}` : ''}`] : [])].map(
        (line) => (
          <span key={line} class="why">
            <Found text={line} />
          </span>
        ),
      )}
      {isServed && canBeMarked && !isBrief && <Marking finding={finding} run={run} />}
    </>
  );
}

/** One that belongs to no step is here in full. */
export function Findings({ run }: { run: RunView }): JSX.Element | null {
  if (run.findings.length === 0) return null;
  const isOfStep = ({ step }: FindingView): boolean => step !== null && step >= 1 && step <= run.steps.length;
  const shown = run.findings.filter((finding, at) => at < MOST_LISTED || !isOfStep(finding));
  return (
    <section class="card" aria-label="Audit findings">
      <ul class="findings">
        {shown.map((finding) => (
          <li key={finding.id}>
            {isOfStep(finding) ? (
              <a href={linkTo('run', run.row.key, `step-${finding.step}`)}>Step {finding.step}</a>
            ) : (
              <span>Run</span>
            )}
            <span>
              <Finding finding={finding} run={run} isBrief={isOfStep(finding)} />
            </span>
          </li>
        ))}
        {shown.length < run.findings.length && <li class="remark">The filter "Findings" shows the rest.</li>}
      </ul>
    </section>
  );
}

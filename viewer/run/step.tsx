import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { duration, plural } from '../../src/lib/text.ts';
import type { Chance, FindingView, Note, RunView, StepView } from '../../src/view/page.ts';
import { page, type Searched, textOf } from '../data.ts';
import { Ignored } from '../diff/chance.tsx';
import { linkTo } from '../route.ts';
import { Found, type Line, Lines, linesOf, patchLines } from '../text.tsx';
import { Finding, findingTexts, toneOf } from './findings.tsx';

export type Parts = Record<'input' | 'output' | 'patch', Line[]>;

/** Some agents' input is a patch. */
const inputLines = (text: string): Line[] => (/^(\w+:? )?\*\*\* Begin Patch\n/.test(text) ? patchLines : linesOf)(text);

export const partsOf = (step: StepView | undefined): Parts => ({
  input: inputLines(textOf(step?.input)),
  output: linesOf(textOf(step?.result?.output)),
  patch: patchLines(textOf(step?.patch)),
});

export function stepTexts(step: StepView, findings: FindingView[] = []): Searched {
  const { tool, input, said, thought, result, patch, status, decision } = step;
  return [thought, said, tool, input, result?.output, patch, status, decision, ...findings.flatMap(findingTexts)];
}

export const noteTexts = ({ kind, title, thought, text }: Note): Searched =>
  kind === 'verdict' || kind === 'other' ? [title, text] : [thought, text];

function Picture({ image, alt }: { image: number; alt: string }): JSX.Element {
  const [isLarge, setLarge] = useState(false);
  const source = page.images[image];
  if (!source)
    return <p class="aside">An image is not in the page: it is lost, too large, or of a type that is not shown.</p>;
  return (
    <button type="button" class="shot" aria-pressed={isLarge} onClick={() => setLarge(!isLarge)}>
      <img src={source} alt={alt} />
    </button>
  );
}

interface Props {
  run: RunView;
  step: StepView;
  link: string;
  findings?: FindingView[];
  chance?: Omit<Chance, 'lines'>;
  parts?: Parts;
  /** "A" or "B". */
  side?: string;
}

export function Step({ run, step, link, findings = [], chance, parts = partsOf(step), side = '' }: Props): JSX.Element {
  const { n, tool, status, parentStep, result, modelMs, toolMs } = step;
  const facts = [
    parentStep !== null && `under step ${parentStep}`,
    step.reported && !run.header.imported && 'reported',
    step.tokens > 0 && plural(step.tokens, 'token'),
    modelMs + toolMs > 0 && duration(modelMs + toolMs),
  ];
  return (
    <article
      class={`card step ${parentStep === null ? '' : 'nested'}`}
      aria-label={`Step ${n}${side && ` of ${side}`}: ${tool}`}
    >
      <header>
        <a class="number" href={link} title="A link to this step">
          {side && `${side} `}
          {n}
        </a>
        <h3>
          <Found text={tool} />
        </h3>
        {status && <span class="badge bad">{status}</span>}
        {!result && !status && <span class="badge">under way</span>}
        {chance?.flaky.length ? <span class="badge warn">flaky</span> : null}
        <span class="aside">{facts.filter(Boolean).join(' · ')}</span>
        {run.workspace && (
          <a class="aside" href={linkTo('run', run.row.key, `files-${n}`)} title={`The workspace after step ${n}`}>
            workspace
          </a>
        )}
      </header>
      <Lines kind="prose thought" lines={linesOf(textOf(step.thought))} />
      <Lines kind="prose" lines={linesOf(textOf(step.said))} />
      <Lines kind="input" lines={parts.input} />
      {step.decision && (
        <p class="callout warn">
          <Found text={step.decision} />
        </p>
      )}
      <div class="result">
        <Lines kind="output" lines={parts.output} />
        {result?.images.map((image, at) => (
          <Picture key={at} image={image} alt={`An image in the result of step ${n}`} />
        ))}
      </div>
      <Lines kind="patch" lines={parts.patch} />
      <Ignored ignored={chance?.ignored ?? []} />
      {findings.map((finding) => (
        <p key={finding.id} class={`callout ${toneOf(finding)}`}>
          <Finding finding={finding} run={run} />
        </p>
      ))}
    </article>
  );
}

const LOOKS: Partial<Record<Note['kind'], string>> = { user: 'prose', agent: 'prose', patch: 'patch' };

export const noteLines = (note: Note | undefined): Line[] =>
  (note?.kind === 'patch' ? patchLines : linesOf)(textOf(note?.text));

export function NoteCard({ note, lines = noteLines(note) }: { note: Note; lines?: Line[] }): JSX.Element {
  const { kind, title, tone, thought, images, isNested } = note;
  return (
    <article class={`card note from-${kind} ${isNested ? 'nested' : ''}`} aria-label={title}>
      <header>
        <h3 class={tone}>
          <Found text={title} />
        </h3>
      </header>
      <Lines kind="prose thought" lines={linesOf(textOf(thought))} />
      <div class="result">
        <Lines
          kind={LOOKS[kind] ?? 'output'}
          lines={lines}
          ends={kind === 'context' ? 2 : LOOKS[kind] === 'prose' ? 30 : undefined}
        />
        {images?.map((image, at) => (
          <Picture key={at} image={image} alt={`An image: ${title}`} />
        ))}
      </div>
    </article>
  );
}

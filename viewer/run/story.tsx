// A run from its first message to its last, with the list beside it.

import type { JSX } from 'preact';
import { useContext, useMemo } from 'preact/hooks';
import { oneLine, plural } from '../../src/lib/text.ts';
import type { FindingView, Note, RunView, StepView } from '../../src/view/page.ts';
import { holds, type Searched, textOf } from '../data.ts';
import { chanceAt } from '../diff/chance.tsx';
import { useKept } from '../kept.ts';
import { useKeys } from '../keys.ts';
import { Choice } from '../parts.tsx';
import { linkTo, type Route } from '../route.ts';
import { type Row, Rows } from '../rows.tsx';
import { Query } from '../text.tsx';
import { markCurrent, toneOf } from './findings.tsx';
import { type Entry, SideList } from './side.tsx';
import { NoteCard, noteTexts, Step, stepTexts } from './step.tsx';

const FILTERS = ['All', 'Messages', 'Findings', 'Errors', 'File changes', 'Screenshots'] as const;
type Filter = (typeof FILTERS)[number];

interface Item extends Row, Entry {
  texts: Searched;
  passes: Partial<Record<Filter, unknown>>;
}

const marked = (sign: string, meaning: string, tone: Entry['marks'][number]['tone']): Entry['marks'] =>
  meaning ? [{ sign, meaning, tone }] : [];

function stepItem(run: RunView, step: StepView, findings: FindingView[] = []): Item {
  const { n, tool, input, file, said, status, changesFiles, result, parentStep } = step;
  const [id, isFlaky] = [`step-${n}`, run.replay?.flaky.includes(n)];
  const tones = findings.map(toneOf);
  return {
    id,
    number: n,
    isNested: parentStep !== null,
    isNotable: findings.length > 0 || status !== '' || isFlaky,
    label: () =>
      file
        ? `${tool} ${file}`
        : oneLine(
            `${/^(bash|shell|exec)/i.test(tool) || textOf(input).startsWith(tool) ? '' : tool} ${textOf(input)}`,
            80,
          ),
    marks: [
      ...marked('±', changesFiles ? 'changes files' : '', 'plain'),
      ...marked('≈', isFlaky ? 'flaky' : '', 'warn'),
      ...marked('✕', status, 'bad'),
      ...marked(
        '⚑',
        findings.map(({ rule }) => rule).join(', '),
        (['bad', 'warn'] as const).find((tone) => tones.includes(tone)) ?? 'plain',
      ),
    ],
    texts: stepTexts(step, findings),
    passes: {
      Messages: said,
      Findings: findings.length,
      Errors: status,
      'File changes': changesFiles,
      Screenshots: result?.images.length,
    },
    draw: () => (
      <Step
        run={run}
        step={step}
        link={linkTo('run', run.row.key, id)}
        findings={findings}
        chance={chanceAt(run.replay, n)}
      />
    ),
  };
}

function noteItem(note: Note): Item {
  const { id, kind, title, tone, text, images, isNested } = note;
  const speaker = { user: 'User', agent: isNested ? 'Subagent' : 'Agent', context: 'Told' }[kind as string];
  return {
    id,
    isNested,
    isNotable: tone === 'bad',
    label: () => oneLine(speaker && textOf(text) ? `${speaker}: ${textOf(text)}` : title, 80),
    marks: [
      ...marked('✕', tone === 'bad' ? 'failed' : '', 'bad'),
      ...marked('✓', tone === 'good' ? 'passed' : '', 'good'),
    ],
    texts: noteTexts(note),
    passes: {
      Messages: kind === 'user' || kind === 'agent',
      Errors: tone === 'bad',
      'File changes': kind === 'patch',
      Screenshots: images?.length,
    },
    draw: () => <NoteCard note={note} />,
  };
}

function itemsOf(run: RunView): Item[] {
  const findings = Map.groupBy(run.findings, ({ step }) => step);
  const notes = Map.groupBy(run.notes, ({ afterStep }) => afterStep);
  const after = (n: number): Item[] => (notes.get(n) ?? []).map(noteItem);
  return [
    ...after(0),
    ...run.steps.flatMap((step, at) => [stepItem(run, step, findings.get(step.n)), ...after(at + 1)]),
  ];
}

export function Story({ run, route }: { run: RunView; route: Route }): JSX.Element {
  const query = useContext(Query);
  const items = useMemo(() => itemsOf(run), [run]);
  const [chosen, choose] = useKept<{ filter: Filter; under?: Route }>('filter', { filter: 'All' });
  // A filter gives way to a link that leads to a row which it hides.
  const hidesLink = chosen.under !== route && items.some(({ id, passes }) => id === route.at && !passes[chosen.filter]);
  if (hidesLink) chosen.filter = 'All';
  const { filter } = chosen;
  const rows = useMemo(
    () =>
      items
        .filter(({ passes }) => filter === 'All' || passes[filter])
        .map((item) => ({ ...item, isMatch: query !== '' && holds(query, item.texts) })),
    [items, filter, query],
  );
  const entries = query ? rows.filter(({ isMatch }) => isMatch) : rows;
  const link = (id: string): string => linkTo('run', run.row.key, id);
  useKeys({ r: () => markCurrent('right'), w: () => markCurrent('wrong') });
  return (
    <div class="beside">
      <SideList entries={entries} current={route.at} link={link}>
        <Choice
          label="Show"
          options={FILTERS.filter(
            (each) => each === 'All' || each === filter || items.some(({ passes }) => passes[each]),
          )}
          value={filter}
          choose={(each) => choose({ filter: each, under: route })}
        />
        {query && (
          <p class="aside" role="status">
            Found in {plural(entries.length, 'row')}
            {filter !== 'All' && ' that the filter shows'}
            {holds(query, [run.goal]) && ', and in the goal'}
            {holds(query, [run.patch]) && ', and in the final patch'}
            {holds(
              query,
              run.logs.map(({ text }) => text),
            ) && ', and in the logs'}
          </p>
        )}
      </SideList>
      <Rows rows={rows} order={items.map(({ id }) => id)} place={route} link={link} />
    </div>
  );
}

// The runs of one task on one side: where they part, their figures, and their patches.

import type { JSX } from 'preact';
import { plural } from '../../src/lib/text.ts';
import { type BranchView, type GroupView, type RunRow, TONE } from '../../src/view/page.ts';
import { runAt } from '../data.ts';
import { Outcomes } from '../facts.tsx';
import { diffLink, runLink } from '../route.ts';

export const rowsAt = (places: number[]): RunRow[] => places.map((place) => runAt(place).row);

function Branch({ branch }: { branch: BranchView }): JSX.Element {
  const { start, more, cause, runs, branches } = branch;
  const [a, b] = branches.map((each) => each.runs[0] ?? 0);
  return (
    <li>
      <a class="node" href={a !== undefined && b !== undefined ? diffLink(a, b) : runLink(runs[0] ?? 0)}>
        <span class="shares" aria-hidden="true">
          {[...Map.groupBy(rowsAt(runs), ({ outcome }) => outcome)].sort().map(([outcome, some]) => (
            <span key={outcome} class={TONE[outcome]} style={{ flexGrow: some.length }} />
          ))}
        </span>
        <code>{start}</code>
        <span class="aside">
          {[more, cause && `${plural(runs.length, 'run')} part, cause: ${cause}`].filter(Boolean).join('; ')}
        </span>
        {!cause && (
          <span>
            <Outcomes rows={rowsAt(runs)} />
          </span>
        )}
      </a>
      {branches.length > 0 && (
        <ul>
          {branches.map((each) => (
            <Branch key={each.runs[0]} branch={each} />
          ))}
        </ul>
      )}
    </li>
  );
}

export function Figures({ rows }: { rows: string[][] }): JSX.Element {
  return (
    <dl class="figures">
      {rows.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Group({ title, figures, tree, patches }: GroupView): JSX.Element {
  return (
    <section class="card summary" aria-label={title}>
      <h2>{title}</h2>
      {tree && (
        <div class="scrolls">
          <ul class="tree" aria-label="Where the runs branch">
            <Branch branch={tree} />
          </ul>
        </div>
      )}
      <div class="columns">
        <Figures rows={figures} />
        <dl class="figures" aria-label="Groups of equal patches">
          {patches.map(({ label, runs }, at) => (
            <div key={runs[0]}>
              <dt>
                <a href={runLink(runs[0] ?? 0, 'patch')}>patch {at + 1}</a>
              </dt>
              <dd>
                <Outcomes rows={rowsAt(runs)} /> <code>{label}</code>
              </dd>
            </div>
          ))}
        </dl>
      </div>
    </section>
  );
}

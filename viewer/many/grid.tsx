// A suite as tasks by models. A cell leads to its runs.

import type { JSX } from 'preact';
import type { ExperimentView, GroupView, Rate } from '../../src/view/page.ts';
import { runAt } from '../data.ts';
import { Outcomes, percent } from '../facts.tsx';
import { runLink } from '../route.ts';

const toneOf = (rate: Rate | null): string =>
  !rate ? '' : rate.value === 1 ? 'good' : rate.value === 0 ? 'bad' : 'warn';

function Cell({
  group: { runs, rate, reward },
  link,
  isChosen,
}: {
  group: GroupView;
  link: string;
  isChosen: boolean;
}): JSX.Element {
  const others = runs.length - (rate?.runs ?? 0);
  return (
    <a
      class={`cell ${toneOf(rate)}`}
      href={runs.length === 1 ? runLink(runs[0] ?? 0) : link}
      aria-current={isChosen ? 'true' : undefined}
    >
      {rate && runs.length > 1 ? (
        <b>
          {rate.passed} of {rate.runs} passed
        </b>
      ) : runs.length === 1 ? (
        <b>{runAt(runs[0] ?? 0).row.outcome}</b>
      ) : (
        <Outcomes rows={runs.map((place) => runAt(place).row)} />
      )}{' '}
      <span class="aside">
        {[reward, rate && others > 0 && `${others} more with no verdict`].filter(Boolean).join(', ')}
      </span>
    </a>
  );
}

interface Props extends Pick<ExperimentView, 'groups' | 'columns'> {
  chosen?: GroupView;
  link(group: number): string;
}

export function Grid({ groups, columns, chosen, link }: Props): JSX.Element | null {
  const tasks = Map.groupBy(groups, ({ task }) => task);
  const places = new Map(groups.map((group, at) => [group, at]));
  if (groups.length < 2) return null;
  return (
    <section class="card scrolls" aria-label="Tasks by models">
      <table class="grid">
        <thead>
          <tr>
            <th scope="col">Task</th>
            {columns.map(({ side, title, rate }) => (
              <th key={side} scope="col" class="wraps">
                {title}
                <div class="aside">{rate && `${percent(rate.value)} passed, ${rate.passed} of ${rate.runs}`}</div>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {[...tasks].map(([task, own]) => (
            <tr key={task}>
              <th scope="row" class="wraps">
                {task}
              </th>
              {columns.map(({ side }) => {
                const group = own.find((each) => each.side === side);
                return (
                  <td key={side}>
                    {group ? (
                      <Cell group={group} link={link(places.get(group) ?? 0)} isChosen={group === chosen} />
                    ) : (
                      <span class="aside">no run</span>
                    )}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

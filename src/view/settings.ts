// The settings in which a page's runs differ.

import { taskNamer } from '../diff/counted.ts';
import { diffSettings } from '../diff/settings.ts';
import { canonical } from '../lib/json.ts';
import { abridged, oneLine } from '../lib/text.ts';
import { settingLines, settingValue } from '../report/comparisons/answer.ts';
import type { Run } from '../transcript/run.ts';
import type { ExperimentView, Page } from './page.ts';

/** With more kinds of settings than this, only those of the same task are compared. */
const MAX_KINDS = 30;
const MAX_LISTED = 40;

/** Runs of an experiment share their settings, so each kind is compared once. */
const kindsOf = (runs: Run[]): [Run, ...Run[]][] =>
  [
    ...Map.groupBy(runs, ({ header: { model, task, environment } }) =>
      canonical([model.id, task, environment]),
    ).values(),
  ] as [Run, ...Run[]][];

export function settingsByPair(runs: Run[]): { kindOf: Map<Run, number>; settings: Page['settings'] } {
  const kinds = kindsOf(runs);
  const firsts = kinds.map(([run], place) => ({ run, place }));
  const groups = Map.groupBy(firsts, ({ run }) => (kinds.length <= MAX_KINDS ? '' : run.header.task.name));
  const pairs = [...groups.values()].flatMap((own) =>
    own.flatMap((a) =>
      own.map((b) => [`${a.place} ${b.place}`, abridged(settingLines(diffSettings(a.run, b.run)), MAX_LISTED)]),
    ),
  );
  return {
    kindOf: new Map(kinds.flatMap((kind, at) => kind.map((run) => [run, at] as const))),
    settings: Object.fromEntries(pairs),
  };
}

/** Each setting that differs among these runs, with its value in each. */
function valuesAmong(runs: Run[]): { name: string; value: string; runs: Run[] }[] {
  const kinds = kindsOf(runs);
  const diffs = kinds.map(([other], at) => (at > 0 ? diffSettings(runs[0] as Run, other) : undefined));
  const changes = diffs.map((diff) => new Map(diff?.settings.map((change) => [change.name, change])));
  const differing = [...new Map(changes.flatMap((own) => [...own])).values()];
  const unknown = [...new Set(diffs.flatMap((diff) => diff?.notComparable ?? []))];
  return [
    ...differing.flatMap(({ name, a }) =>
      kinds.map((own, at) => ({ name, value: settingValue((changes[at]?.get(name) ?? { b: a }).b), runs: own })),
    ),
    ...unknown.map((name) => ({ name, value: 'not comparable (a secret, recorded under another key)', runs })),
  ];
}

/** The tasks of a suite differ by design, so only runs that were named one by one are compared across tasks. */
export function differingSettings(runs: Run[], isLoose: boolean): Pick<ExperimentView, 'settings' | 'moreSettings'> {
  const places = new Map(runs.map((run, at) => [run, at]));
  const groups =
    isLoose && kindsOf(runs).length <= MAX_KINDS ? [runs] : [...Map.groupBy(runs, taskNamer(runs)).values()];
  const all = [...Map.groupBy(groups.flatMap(valuesAmong), ({ name }) => name)];
  return {
    settings: all.slice(0, MAX_LISTED).map(([name, found]) => ({
      name: oneLine(name),
      values: [...Map.groupBy(found, ({ value }) => value)].map(([value, own]) => ({
        value,
        runs: own.flatMap((each) => each.runs.flatMap((run) => places.get(run) ?? [])),
      })),
    })),
    moreSettings: Math.max(0, all.length - MAX_LISTED),
  };
}

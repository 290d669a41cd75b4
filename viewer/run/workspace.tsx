// The workspace at any step, as #run/KEY/files-3, and the changes between two, as #run/KEY/files-1-3.

import { structuredPatch } from 'diff';
import type { JSX } from 'preact';
import { useContext, useMemo } from 'preact/hooks';
import { hunkHeader } from '../../src/lib/hunk.ts';
import { plural } from '../../src/lib/text.ts';
import type { File, FileView, RunView, WorkspaceChange } from '../../src/view/page.ts';
import { page } from '../data.ts';
import { useKept } from '../kept.ts';
import { useKeys } from '../keys.ts';
import { Choice } from '../parts.tsx';
import { linkTo, moveTo, type Route } from '../route.ts';
import { useAnswer } from '../server.ts';
import { Found, Lines, linesOf, patchLines, Query } from '../text.tsx';
import { type Changed, changesBetween, filesAt } from './files.ts';

const MOST_LISTED = 500;
const MOST_COMPARED = 100;

function useContent(run: RunView, place: File | undefined): Pick<FileView, 'text' | 'absent'> {
  const file = place === undefined ? undefined : page.files[place];
  const isMissing = file && file.text === undefined && !file.absent;
  const { value, problem } = useAnswer(
    isMissing ? { ask: 'file', run: run.row.key, digest: file.digest, size: file.size } : undefined,
  );
  return isMissing ? (value ?? { absent: problem ?? 'Loading…' }) : (file ?? { text: '' });
}

function FileCard({ run, path, place }: { run: RunView; path: string; place: File }): JSX.Element {
  const [{ text, absent }, { size = 0, mode = 'file' } = {}] = [useContent(run, place), page.files[place]];
  return (
    <section class="card" aria-label={path}>
      <header>
        <h3>{path}</h3>
        <span class="aside">{[mode !== 'file' && mode, plural(size, 'byte')].filter(Boolean).join(', ')}</span>
      </header>
      {text ? (
        <Lines kind="output numbered" lines={linesOf(text.replace(/\n$/, ''))} whole />
      ) : (
        <p class="empty">{absent ?? 'It is empty.'}</p>
      )}
    </section>
  );
}

function ChangeCard({ run, change: { path, before, after } }: { run: RunView; change: Changed }): JSX.Element {
  const [old, now] = [useContent(run, before), useContent(run, after)];
  const lines = useMemo(() => {
    if (old.text === undefined || now.text === undefined) return [];
    const options = { context: 3, maxEditLength: old.text && now.text ? 5000 : Number.MAX_SAFE_INTEGER };
    return structuredPatch('', '', old.text, now.text, '', '', options)?.hunks.flatMap((hunk) => [
      hunkHeader(hunk),
      ...hunk.lines,
    ]);
  }, [old.text, now.text]);
  const modes = [before, after].map((place) => page.files[place ?? -1]?.mode);
  const what =
    before === undefined
      ? 'added'
      : after === undefined
        ? 'deleted'
        : modes[0] === modes[1]
          ? 'modified'
          : modes.join(' → ');
  const why = lines ? (old.absent ?? now.absent) : 'Too much has changed to compare it line by line.';
  return (
    <section class="card" aria-label={path}>
      <header>
        <h3>
          <Found text={path} />
        </h3>
        <span class="aside">{what}</span>
      </header>
      {why && <p class="empty">{why}</p>}
      {what === 'modified' && !why && lines?.length === 0 && (
        <p class="empty">Only its line ends or colour codes differ.</p>
      )}
      <Lines kind="patch" lines={patchLines(lines?.join('\n') ?? '')} ends={100} />
    </section>
  );
}

function PointPicker(props: { label: string; point: number; end: number; choose(point: number): void }): JSX.Element {
  const { label, point, end, choose } = props;
  const name = point === 0 ? 'the start' : point === end ? 'the end of the run' : `the end of step ${point}`;
  return (
    <label class="picker">
      <span>
        {label} <b>{name}</b>
      </span>
      <input
        type="range"
        min={0}
        max={end}
        value={point}
        aria-label={label}
        aria-valuetext={name}
        onInput={({ currentTarget }) => choose(currentTarget.valueAsNumber)}
      />
    </label>
  );
}

function Browser({
  run,
  files,
  changed,
}: {
  run: RunView;
  files: Map<string, File>;
  changed: Set<string>;
}): JSX.Element {
  const query = useContext(Query);
  const [chosen, choose] = useKept('file', '');
  const named = [...files.keys()].filter((path) => path.toLowerCase().includes(query));
  const paths = (named.length > 0 ? named : [...files.keys()]).sort(
    (a, b) => Number(changed.has(b)) - Number(changed.has(a)) || (a < b ? -1 : 1),
  );
  const path = chosen || (paths[0] ?? '');
  const place = files.get(path);
  return (
    <div class="beside">
      <aside class="card side">
        <p class="aside" role="status">
          {plural(paths.length, 'file')}
          {query && named.length > 0 && ' by that name'}
          {paths.length > MOST_LISTED && `. Search by name for those past the first ${MOST_LISTED}`}
        </p>
        <nav aria-label="Files">
          {paths.slice(0, MOST_LISTED).map((each) => (
            <button
              key={each}
              type="button"
              title={each}
              aria-current={each === path ? 'location' : undefined}
              onClick={() => choose(each)}
            >
              <span>
                <Found text={each} />
              </span>
              {changed.has(each) && (
                <b class="warn" role="img" aria-label="changed by the run">
                  ±
                </b>
              )}
            </button>
          ))}
        </nav>
      </aside>
      {place === undefined ? (
        <p class="empty">{path ? `There is no ${path} at this point.` : 'There is no file.'}</p>
      ) : (
        <FileCard run={run} path={path} place={place} />
      )}
    </div>
  );
}

/** Why the files at these points may not be just as shown. */
const doubtsAt = (changes: WorkspaceChange[], points: number[]): string[] =>
  changes.flatMap(({ since, point, tree }) => [
    ...(since !== undefined && points.some((each) => each >= since && each < point)
      ? [`Steps ${since} to ${point} were scanned together, so their changes all show after step ${point}.`]
      : []),
    ...(page.trees[tree ?? -1]?.problem
      ? [`The list of files is lost, so only those that changed are shown. ${page.trees[tree ?? -1]?.problem}`]
      : []),
  ]);

export function Workspace({ run, route }: { run: RunView; route: Route }): JSX.Element {
  const { workspace = [], steps } = run;
  const end = steps.length + 1;
  const points = (route.at?.match(/\d+/g) ?? [end]).slice(0, 2).map((point) => Math.min(Number(point), end));
  const [from, to] = points.length === 2 ? (points as [number, number]) : [undefined, points[0] ?? end];
  const go = (...some: (number | undefined)[]): void =>
    moveTo(linkTo('run', run.row.key, ['files', ...some].filter((part) => part !== undefined).join('-')));
  useKeys({ j: () => go(from, Math.min(to + 1, end)), k: () => go(from, Math.max(to - 1, 0)) });
  const [before, after] = useMemo(
    () => [from ?? 0, to].map((point) => filesAt(workspace, point, page.trees)),
    [run, from, to],
  ) as [Map<string, File>, Map<string, File>];
  const changes = changesBetween(before, after);
  if (!run.workspace)
    return <p class="empty">Unknown: another tool's log holds no files. Its edits are among the steps.</p>;
  return (
    <>
      <section class="card summary" aria-label="Point in the run">
        <Choice
          label="Show"
          options={['Files', 'Changes']}
          value={from === undefined ? 'Files' : 'Changes'}
          choose={(option) => go(option === 'Files' ? undefined : to === end ? 0 : Math.max(0, to - 1), to)}
        />
        {from !== undefined && <PointPicker label="From" point={from} end={end} choose={(point) => go(point, to)} />}
        <PointPicker
          label={from === undefined ? 'At' : 'To'}
          point={to}
          end={end}
          choose={(point) => go(from, point)}
        />
        {['Changes to files that git ignores show only at the end.', ...doubtsAt(workspace, points)].map((doubt) => (
          <p key={doubt} class="aside">
            {doubt}
          </p>
        ))}
      </section>
      {from === undefined ? (
        <Browser run={run} files={after} changed={new Set(changes.map(({ path }) => path))} />
      ) : (
        <>
          {changes.slice(0, MOST_COMPARED).map((change) => (
            <ChangeCard key={change.path} run={run} change={change} />
          ))}
          <Lines
            kind="output card"
            lines={changes.slice(MOST_COMPARED).map(({ path }) => ({ text: `also changed: ${path}` }))}
          />
          {changes.length === 0 && <p class="empty">No file differs between these points.</p>}
        </>
      )}
    </>
  );
}

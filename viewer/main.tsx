import { type JSX, render } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { isServed, page, showPage } from './data.ts';
import { DiffPage } from './diff/diff.tsx';
import { memory, ViewName } from './kept.ts';
import { find, useKeys } from './keys.ts';
import { BisectionPage } from './many/bisection.tsx';
import { ExperimentPage } from './many/experiment.tsx';
import { ListPage } from './many/list.tsx';
import { FromServer } from './parts.tsx';
import { usePlace } from './place.ts';
import { type Route, useRoute } from './route.ts';
import { RunPage } from './run/run.tsx';
import { keepToken, usePolled } from './server.ts';
import { Query } from './text.tsx';

/** The view of the page at hand that a route asks for, or else the page's own. */
function View({ route }: { route: Route }): JSX.Element | null {
  usePlace(route);
  const [a = -1, b = -1] = route.keys.map((key) => page.runs.findIndex(({ row }) => row.key === key));
  const named = route.view === 'bisection' ? page.bisections.find(({ key }) => key === route.keys[0]) : undefined;
  const bisection = named ?? page.bisections[0];
  useLayoutEffect(() => {
    document.title = `${page.title} · belljar`;
  });
  if (route.view === 'run' && a >= 0) return <RunPage place={a} route={route} />;
  if (route.view === 'diff' && page.runs[a]?.marks && b >= 0) return <DiffPage a={a} b={b} route={route} />;
  if (bisection && (named || page.home === 'bisection')) return <BisectionPage bisection={bisection} />;
  if (page.experiment) return <ExperimentPage experiment={page.experiment} route={route} />;
  return page.home === 'diff' ? <DiffPage a={0} b={1} route={route} /> : <RunPage place={0} route={route} />;
}

function ServedView({ route }: { route: Route }): JSX.Element {
  const of = route.view === 'group' || route.view === 'bisection' ? route.view : 'runs';
  const { value, problem } = usePolled({ ask: 'page', have: '', of, keys: route.keys });
  if (value) showPage(value);
  return <FromServer problem={problem}>{value && <View route={route} />}</FromServer>;
}

function App(): JSX.Element {
  const search = useRef<HTMLInputElement>(null);
  const shown = useRef('');
  const route = useRoute(() => memory.set(`${shown.current} position`, scrollY));
  // The page of one run or of two is also at the bare address, and is one view under both.
  const isOnly = !isServed && route.view === 'runs' && (page.home === 'run' || page.home === 'diff');
  const name = isOnly ? (page.home === 'run' ? '#run/1' : '#diff/1/2') : route.name;
  const isList = !isOnly && route.view !== 'run' && route.view !== 'diff';
  const [, redraw] = useState({});
  // A run that is opened from a search shows what was found.
  if (!isList && /^#(runs|group)/.test(shown.current))
    memory.set(`${name} query`, memory.get(`${shown.current} query`));
  shown.current = name;
  const query = String(memory.get(`${name} query`) ?? '');
  const setQuery = (text: string): void => {
    memory.set(`${name} query`, text);
    redraw({});
  };
  const [isDark, setDark] = useState(matchMedia('(prefers-color-scheme: dark)').matches);
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
  }, [isDark]);
  useKeys({ '/': () => search.current?.select(), Escape: () => setQuery('') });
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== 'Escape' && event.key !== 'Enter') return;
    // Enter would also follow the link that gets the focus.
    event.preventDefault();
    search.current?.blur();
    if (event.key === 'Escape') setQuery('');
    else find(event.shiftKey);
  };
  const Shown = !isServed ? View : route.view === 'runs' ? ListPage : ServedView;
  return (
    <ViewName.Provider value={name}>
      <Query.Provider value={query.trim() ? query.toLowerCase() : ''}>
        <header class="bar">
          <a class="home" href="#runs">
            <b>belljar</b> {isServed ? 'All runs' : page.title}
          </a>
          <span class="aside keys">
            <kbd>j</kbd> <kbd>k</kbd> {isList ? 'run' : 'row'}{' '}
            {isList ? (
              <>
                <kbd>x</kbd> tick <kbd>c</kbd> compare
              </>
            ) : (
              <>
                <kbd>n</kbd> <kbd>p</kbd>{' '}
                {query ? 'match' : name.startsWith('#diff') ? 'difference' : 'finding or failure'}
              </>
            )}
            {isServed && !isList && (
              <>
                {' '}
                <kbd>r</kbd> <kbd>w</kbd> right, wrong
              </>
            )}
          </span>
          <input
            ref={search}
            type="search"
            aria-label="Search"
            placeholder="Search  /"
            maxLength={1000}
            value={query}
            onInput={({ currentTarget }) => setQuery(currentTarget.value)}
            onKeyDown={onKeyDown}
          />
          <button type="button" onClick={() => setDark(!isDark)}>
            {isDark ? 'Light' : 'Dark'} theme
          </button>
        </header>
        <main key={name} class={name.startsWith('#diff') ? 'diff' : undefined}>
          <Shown route={route} />
        </main>
      </Query.Provider>
    </ViewName.Provider>
  );
}

if (isServed) keepToken();
if (isServed) addEventListener('hashchange', () => location.hash.startsWith('#token=') && location.reload());
history.scrollRestoration = 'manual';
render(<App />, document.getElementById('app') as HTMLElement);

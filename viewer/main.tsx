import { type JSX, render } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { page } from './data.ts';
import { DiffPage } from './diff.tsx';
import { ExperimentPage } from './experiment.tsx';
import { useKeys, useRoute } from './route.ts';
import { RunPage } from './run.tsx';
import { Query } from './text.tsx';

function App(): JSX.Element {
  const route = useRoute();
  const search = useRef<HTMLInputElement>(null);
  const [query, setQuery] = useState('');
  const [isDark, setDark] = useState(matchMedia('(prefers-color-scheme: dark)').matches);
  const view = JSON.stringify({ ...route, at: undefined });
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
  }, [isDark]);
  useLayoutEffect(() => {
    if ('at' in route && document.getElementById(route.at ?? '')) return;
    scrollTo(0, 0);
    // Equal steps are folded, so in a large window the first divergence is in sight together with the answer.
    const first = document.querySelector('.row:has(.first)');
    if (first && first.getBoundingClientRect().top > innerHeight * 0.8) first.scrollIntoView();
  }, [view]);
  useKeys({ '/': () => search.current?.select() });
  const onKeyDown = ({ key }: KeyboardEvent): void => {
    if (key === 'Escape') setQuery('');
    if (key === 'Escape' || key === 'Enter') search.current?.blur();
  };
  return (
    <Query.Provider value={query.toLowerCase()}>
      <header class="bar">
        <a class="home" href="#top">
          <b>belljar</b> {page.title}
        </a>
        {route.view !== 'experiment' && (
          <span class="aside keys">
            <kbd>j</kbd> <kbd>k</kbd> step <kbd>n</kbd> <kbd>p</kbd>{' '}
            {route.view === 'diff' ? 'difference' : 'finding or error'}
          </span>
        )}
        <input
          ref={search}
          type="search"
          aria-label="Search"
          placeholder="Search  /"
          value={query}
          onInput={({ currentTarget }) => setQuery(currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <button type="button" onClick={() => setDark(!isDark)}>
          {isDark ? 'Light' : 'Dark'} theme
        </button>
      </header>
      <main key={view} class={route.view}>
        {route.view === 'run' && <RunPage route={route} />}
        {route.view === 'diff' && <DiffPage route={route} />}
        {route.view === 'experiment' && page.experiment && <ExperimentPage {...page.experiment} />}
      </main>
    </Query.Provider>
  );
}

document.title = `${page.title} · belljar`;
render(<App />, document.getElementById('app') as HTMLElement);

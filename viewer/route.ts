import { useEffect, useState } from 'preact/hooks';
import { page } from './data.ts';

/** `at` names a row of the view: a step, or a tab. */
export type Route =
  | { view: 'experiment' }
  | { view: 'run'; run: number; at?: string }
  | { view: 'diff'; a: number; b: number; at?: string };

export const runLink = (run: number, at?: string): string => `#run/${run + 1}${at ? `/${at}` : ''}`;
export const diffLink = (a: number, b: number, at?: string): string => `#diff/${a + 1}/${b + 1}${at ? `/${at}` : ''}`;

function currentRoute(): Route {
  const [view, first, second, third] = location.hash.slice(1).split('/');
  const [a, b] = [Number(first) - 1, Number(second) - 1];
  if (view === 'run' && page.runs[a]) return { view, run: a, at: second };
  if (view === 'diff' && page.runs[a]?.marks && page.runs[b]) return { view, a, b, at: third };
  if (page.experiment) return { view: 'experiment' };
  return page.runs.length === 2 ? { view: 'diff', a: 0, b: 1 } : { view: 'run', run: 0 };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    // A click on the link to where the page already is must still scroll there.
    const again = ({ target }: Event): void => {
      if (target instanceof Element && target.closest('a')?.getAttribute('href') === location.hash) follow();
    };
    addEventListener('hashchange', follow);
    addEventListener('click', again);
  }, []);
  return route;
}

/** Calls a key's action, unless it is typed into a field. */
export function useKeys(actions: Record<string, () => void>): void {
  useEffect(() => {
    const press = (event: KeyboardEvent): void => {
      const isTyping = event.target instanceof HTMLInputElement && event.target.type === 'search';
      const action = isTyping || event.ctrlKey || event.metaKey || event.altKey ? undefined : actions[event.key];
      if (action) event.preventDefault();
      action?.();
    };
    addEventListener('keydown', press);
    return () => removeEventListener('keydown', press);
  });
}

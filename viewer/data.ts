import type { Page, RunView, Text } from '../src/view/page.ts';

export const page: Page = JSON.parse(document.getElementById('page')?.textContent ?? '');

export const textOf = (text: Text | undefined): string => page.texts[text ?? 0] ?? '';
export const runAt = (place: number): RunView => page.runs[place] as RunView;

/** Whether any of the texts holds the query, which is in lower case. */
export const holds = (query: string, ...texts: (Text | string | undefined)[]): boolean =>
  query === '' || texts.some((text) => (typeof text === 'string' ? text : textOf(text)).toLowerCase().includes(query));

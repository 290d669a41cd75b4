import type { Spot } from '../code/source.ts';

/** How much of two texts is shown before the place where they part, and from it on. */
const [BEFORE, AFTER] = [40, 120];

/** A line and what took its place. Where the quotes end before they differ, the place where their whole texts do is added. */
export function replaced(old: Spot, fresh: Spot, ...texts: [old: string, fresh: string]): Spot {
  const [oldText = '', freshText = ''] = texts.map((text) => text.replace(/\s+/g, ' '));
  if (old.quote !== fresh.quote || oldText === freshText)
    return { ...fresh, quote: `${old.quote}  ->  ${fresh.quote}` };
  let same = 0;
  while (oldText[same] === freshText[same]) same++;
  const around = (text: string): string => text.slice(Math.max(0, same - BEFORE), same + AFTER);
  const start = old.quote.slice(0, 2 * BEFORE);
  return { ...fresh, quote: `${start} … ${around(oldText)}  ->  ${start} … ${around(freshText)}` };
}

import { expect, test } from 'bun:test';
import { inSeries } from '../../../src/run/series.ts';

test('the outermost series ends only when every sandbox is gone', async () => {
  const [removal, ended] = [Promise.withResolvers(), []];
  const outer = inSeries({});
  const inner = inSeries(outer);
  inner.removals.add(removal.promise);
  const endings = Object.entries({ inner, outer }).map(([name, series]) =>
    series[Symbol.asyncDispose]().then(() => ended.push(name)),
  );
  await new Promise(setImmediate);
  expect(ended).toEqual(['inner']);
  removal.resolve();
  await Promise.all(endings);
  expect(ended).toEqual(['inner', 'outer']);
});

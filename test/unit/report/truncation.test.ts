import { expect, test } from 'bun:test';
import { TruncationWatch } from '../../../src/report/truncation.ts';

const RESULTS = [
  { role: 'assistant', content: [{ type: 'tool_use' }] },
  { role: 'user', content: [{ type: 'tool_result' }] },
];

/** The warnings for a conversation with one step in each turn, whose input the server counts as `counts`. */
function warnings(counts, { header, request, model = 'local' } = {}) {
  const turns = counts.flatMap((usage, at) => [
    {
      type: 'request',
      request: at + 1,
      params: { model },
      ...(at === 0
        ? { parent: null, keep: 0, append: [{ role: 'user', content: 'Go.' }] }
        : { parent: at, keep: 2 * at - 1, append: RESULTS, ...request }),
    },
    {
      type: 'response',
      request: at + 1,
      reply: { content: [], usage: typeof usage === 'number' ? { input_tokens: usage } : usage },
    },
    { type: 'call', step: at + 1 },
  ]);
  const watch = new TruncationWatch();
  return [{ type: 'run', model: { source: 'live' }, ...header }, ...turns].flatMap((event) => watch.see(event) ?? []);
}

test('a count that falls while the conversation grows is reported once, with both counts', () => {
  expect(warnings([3000, 4000, 3500, 3000])).toEqual([expect.stringContaining('3,500 tokens of it, after 4,000')]);
  expect(warnings([9000, 3000, 2000], { header: { parent: { at: 1 } } })).toEqual([
    expect.stringContaining('2,000 tokens of it, after 3,000'),
  ]);
});

test.each([
  ['a count that grows or stays', [3000, 4000, 4000]],
  ['a count that moves to the cache', [3000, { input_tokens: 10, cache_read_input_tokens: 3000 }]],
  ['a reply with no count', [3000, undefined]],
  ['a history that the agent cut down', [3000, 2000], { request: { keep: 0 } }],
  ['other tools', [3000, 2000], { request: { tools: 'other' } }],
  ["a message of the user's", [3000, 2000], { request: { append: [{ role: 'user', content: 'Again.' }] } }],
  ['Claude', [3000, 2000], { model: 'claude-sonnet-5-6' }],
  ['a replay', [3000, 2000], { header: { model: { source: 'replayed' } } }],
  ["a fork's first live reply", [3000, 2000], { header: { parent: { at: 2 } } }],
])('%s is no sign of truncation', (_name, counts, options = {}) => {
  expect(warnings(counts, options)).toEqual([]);
});

import { expect, test } from 'bun:test';
import { compare } from '../../../src/diff/compare.ts';
import { SystemError } from '../../../src/lib/errors.ts';
import { ApiFailure } from '../../../src/protocols/errors.ts';
import { haltAtEnd } from '../../../src/replay/recorded-end.ts';
import { SILENT } from '../../../src/report/progress.ts';
import { endingFor } from '../../../src/run/ending.ts';
import { makeRun } from '../../support/transcript.ts';

const ENDS = 'The recording ends here, and so does its replay.';
const DIVERGED = 'The replay has diverged: the recording holds no answer to this request.';
const failure = (code) => new ApiFailure(DIVERGED, { type: 'invalid_request_error', message: DIVERGED, code });
const full = Object.assign(new Error('write'), { code: 'EDQUOT' });

test.each([
  ['the end of a recording', haltAtEnd({ outcome: 'error' }), 'recording-ends'],
  ['a recorded limit', haltAtEnd({ outcome: 'limit' }), undefined],
  ['a request that the recording lacks', failure('replay_diverged'), 'replay-diverged'],
  ['an API that says the same words', failure(undefined), undefined],
  ['a full disk', full, 'disk-full'],
  ['a full disk behind another error', new SystemError('Cannot write.', { cause: full }), 'disk-full'],
  ["the engine's full disk", new Error('mkdir /x: no space left on device'), 'disk-full'],
  ['any other error', new Error('The helper stopped.'), undefined],
])('%s gives its code to the ending', async (_name, error, code) => {
  expect((await endingFor(error, { diagnose: async () => undefined }, SILENT)).reasonCode).toBe(code);
});

test.each([
  [ENDS, 'recording-ends'],
  [`The model API failed (400, invalid_request_error): ${DIVERGED}`, 'replay-diverged'],
  ['write\nThe disk is full: free some space, then run again.', 'disk-full'],
])('only a run with no field for a code is known by the words %j', async (reason, code) => {
  const read = async (end) => (await makeRun(['ls'], { outcome: 'error', end })).reasonCode;
  expect(await read({ reason })).toBe(code);
  expect(await read({ reason, reasonCode: null })).toBeUndefined();
});

test('a replay that stops with its recording is the same, however its reason is worded', async () => {
  const recording = await makeRun(['ls'], { outcome: 'error' });
  const isSame = async (end) => compare(recording, await makeRun(['ls'], { outcome: 'interrupted', end })).same;
  expect(await isSame({ reason: 'Other words.', reasonCode: 'recording-ends' })).toBe(true);
  expect(await isSame({ reason: ENDS })).toBe(true);
  expect(await isSame({ reason: ENDS, reasonCode: null })).toBe(false);
});

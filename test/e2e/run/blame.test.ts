// Whose failure ends a run. The API's is an error, which no pass rate counts. The model's own always counts.

import { expect, test } from 'bun:test';
import { replyEvents, streamResponse } from '../../../src/protocols/messages/wire.ts';
import { failing, invalidCall, loopbackApi, never, reply, says, sse, streamed } from '../../support/api.ts';
import { DEBIAN, Project } from '../../support/belljar.ts';

const SHORT = { minutes: 0.04 };
const overloaded = () =>
  sse('event: error\ndata: {"type":"error","error":{"type":"overloaded_error","message":"busy"}}\n\n');
const contextFull = () => failing(400, {}, { type: 'invalid_request_error', message: 'prompt is too long' });
const stopping = (reason) => () => streamResponse(replyEvents(reply([says('So')], reason)));

/** An agent that asks once, never tries again, and exits with `status`. */
function external(status, more = {}) {
  const body = JSON.stringify({ model: 'm', stream: true, messages: [{ role: 'user', content: 'hi' }], ...more });
  const ask = `curl -s $ANTHROPIC_BASE_URL/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" -d '${body}'`;
  return { image: DEBIAN, command: `${ask}; exit ${status}` };
}

/** These runs take no step, so a changed file or a precheck gives their replays something to compare. */
const comparable = (settings) =>
  settings.command ? { ...settings, command: `touch b.txt; ${settings.command}` } : { ...settings, precheck: 1 };

async function ended(settings, answer, args = []) {
  using api = loopbackApi(answer);
  const project = Project.with({ verify: 'false', ...settings, limits: { attempts: 1, ...settings.limits } });
  return { project, run: await project.json(['run', 'task.md', ...args], api.env) };
}

test.each([
  ['stalls until the time is up', { limits: SHORT }, never, 'sent nothing'],
  ['is busy until the time is up', { limits: SHORT }, () => failing(529), 'status 529'],
  ['keeps running out of its own time', {}, stopping('server_timeout'), 'ran out of time'],
  ['fails an external agent that exits with 0', external(0), () => failing(500), 'status 500'],
  ['stalls under an external agent', { ...external(1), limits: SHORT }, never, 'sent nothing'],
])('an API that %s is an error, and the run replays', async (_name, settings, answer, cause) => {
  const { project, run } = await ended(comparable(settings), answer);
  expect(run).toMatchObject({ status: 3, outcome: 'error', reason: expect.stringContaining(cause) });
  expect(await project.json(['replay', run.id])).toMatchObject({ status: 0, same: true });
});

test.each([
  ['writes invalid tool JSON', {}, invalidCall, 'not JSON'],
  ['writes invalid tool JSON to an external agent', external(1), invalidCall, 'not JSON'],
  ["fills an external agent's context", external(1), contextFull, 'context is full'],
  ['never gets to the end of a reply', {}, stopping('max_tokens'), '8 replies in a row'],
])('a model that %s has reached a limit, and the run replays', async (_name, settings, answer, cause) => {
  const { project, run } = await ended(comparable(settings), answer);
  expect(run).toMatchObject({ status: 1, outcome: 'limit', reason: expect.stringContaining(cause) });
  expect(await project.json(['replay', run.id])).toMatchObject({ status: 0, same: true });
});

test('an external agent is judged when it got its reply, and not when the gateway refused its request', async () => {
  const answer = (_body, number) => (number < 6 ? failing(429) : streamed(says('Done.')));
  expect((await ended(external(0), answer)).run).toMatchObject({ outcome: 'failed' });
  expect((await ended(external(0, { novelty: 1 }), answer)).run).toMatchObject({
    outcome: 'error',
    reason: expect.stringContaining('--allow-api novelty'),
  });
});

test("a busy API is waited for, in mid-stream too, and the check's time is not the model's", async () => {
  const busy = [overloaded(), ...Array.from({ length: 6 }, () => failing(429))];
  const { run } = await ended({ verify: 'true' }, (_body, number) => busy[number] ?? streamed(says('Done.')));
  expect(run).toMatchObject({ outcome: 'passed' });
  expect((await ended({ verify: 'sleep 3', limits: SHORT }, () => streamed(says('Done.')))).run).toMatchObject({
    outcome: 'passed',
  });
});

test('--debug shows where the error that ended a run arose', async () => {
  const stderr = async (...args) => (await ended({}, () => failing(401), args)).run.stderr;
  expect(await stderr('--debug')).toMatch(/status 401.*\n\s+at .*:\d+/s);
  expect(await stderr()).not.toMatch(/\n\s+at .*:\d+/);
});

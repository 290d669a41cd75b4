// The agent carries a browser test out, and judges it. What it did is saved as a Playwright test.

import { keepArtifact } from '../agent/builtin/browser.ts';
import { playwrightTest } from '../agent/builtin/playwright-test.ts';
import { carryOutTest } from '../agent/builtin/tester.ts';
import { SystemError } from '../lib/errors.ts';
import { ApiFailure } from '../protocols/errors.ts';
import { isBrowserTest } from '../settings/task-spec.ts';
import { readRun } from '../transcript/run.ts';
import { whyNotReusable } from './reuse.ts';
import type { CheckContext, Verdict, Verifier } from './verifier.ts';

async function verify(context: CheckContext): Promise<Verdict> {
  const { task, meter, transcript, progress, servers, hooks, noModel } = context;
  if (noModel) throw new ApiFailure(noModel);
  progress.phase('the agent tests');
  const tools = await servers.open();
  const { browser } = servers;
  if (!browser) throw new SystemError('A test needs "browser: true".');
  meter.startClock();
  const verdict = await carryOutTest({ context, browser, tools, hooks }, task);

  const unfit = verdict.passed && !task.authoring ? whyNotReusable(await readRun(transcript.file)) : undefined;
  keepArtifact(context, 'test', 'test.spec.ts', playwrightTest(task, browser.actions), unfit);
  return verdict;
}

export const byAgent: Verifier = { appliesTo: isBrowserTest, verify };

import type { Stage } from '../agent/agent.ts';
import { keep, playbackTrace } from '../agent/browser.ts';
import type { Guide } from '../agent/builtin.ts';
import type { Kit } from '../agent/kit.ts';
import { asserts, playbackCommand, playwrightTest } from '../agent/playwright-test.ts';
import { judge } from '../agent/tester.ts';
import { recorded } from '../agent/tools.ts';
import { whyNotReusable } from '../catalog/reuse.ts';
import { ApiFailure, SystemError } from '../errors.ts';
import type { Watch } from '../report/progress.ts';
import { readRun } from '../transcript/run.ts';
import type { Ending } from './work.ts';

/** Runs the script of an earlier pass. One that asserts nothing is never a pass, and is not even run. */
async function playBack(script: string, stage: Stage): Promise<boolean> {
  if (!asserts(script)) return false;
  const { isError, ...output } = recorded(
    await stage.shell.run(playbackCommand(script), stage.brief.limits.commandSeconds),
    stage.transcript.blobs,
  );
  const passed = !isError && /\b1 passed/.test(output.output);
  stage.transcript.write('verdict', { by: 'script', passed, attempt: 1, afterStep: 0, ...output });
  if (passed) {
    keep(stage, 'test', 'test.spec.ts', script);
    keep(stage, 'trace', 'trace.zip', await playbackTrace(stage));
  }
  return passed;
}

/** When no model can look into it, a saved script that ran and failed is the verdict. One that never ran is none. */
export async function failureByScript(transcript: string, why: string): Promise<Ending | undefined> {
  const run = await readRun(transcript).catch(() => undefined);
  const verdict = run?.verdicts.find(({ by }) => by === 'script');
  if (!verdict || verdict.timedOut || !/\b1 failed/.test(verdict.output)) return undefined;
  return {
    outcome: 'failed',
    verdictBy: 'script',
    reason: `The saved script failed: "belljar show ${run?.header.id}" prints where. The agent could not tell whether the app or the script is at fault:\n${why}`,
  };
}

/** A test in Markdown: its saved script first and, only if there is none or it breaks, the agent. */
export async function runTest(
  stage: Stage,
  kit: Kit,
  guide: Guide | undefined,
  watch: Watch,
  noModel?: string,
): Promise<Ending> {
  const { brief, meter, transcript } = stage;
  if (brief.playback && !brief.authoring) {
    watch.phase('running the saved script');
    if (await playBack(brief.playback, stage)) return { outcome: 'passed', verdictBy: 'script' };
  }

  if (noModel) throw new ApiFailure(noModel);

  watch.phase('the agent tests');
  const tools = await kit.open();
  const { browser } = kit;
  if (!browser) throw new SystemError('A test needs "browser: true".');
  meter.startClock();
  const verdict = await judge({ stage, browser, tools, guide }, brief);

  const unfit = verdict.passed && !brief.authoring ? whyNotReusable(await readRun(transcript.file)) : undefined;
  keep(stage, 'test', 'test.spec.ts', playwrightTest(brief, browser.actions), unfit);
  return {
    outcome: verdict.passed ? 'passed' : verdict.blocked ? 'blocked' : 'failed',
    verdictBy: 'agent',
    reason: verdict.output,
  };
}

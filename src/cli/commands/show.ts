import { InputError } from '../../lib/errors.ts';
import type { Run } from '../../transcript/run.ts';
import { type CommonFlags, command, count, RUN, text } from '../command.ts';
import { EXIT, print, write } from '../terminal.ts';

async function showOne(
  run: Run,
  flags: CommonFlags & { step?: number; patch?: boolean; logs?: string; evidence?: string },
): Promise<void> {
  const { requireIntact } = await import('../../transcript/run.ts');
  const report = await import('../../report/show.ts');
  const step = run.steps.find(({ n }) => n === flags.step);
  if (flags.step && !step) throw new InputError(`There is no step ${flags.step}: the run has ${run.steps.length}.`);

  if (flags.patch) {
    const patch = report.patchText(requireIntact(run), step);
    if (flags.json) print(flags, () => ({ patch }), String);
    else write(patch);
  } else if (flags.evidence) {
    const files = (await import('../../report/artifacts.ts')).writeArtifacts(run, flags.evidence);
    print(
      flags,
      () => ({ files }),
      () => files.join('\n') || 'The run has no evidence to write.',
    );
  } else if (flags.logs) {
    const log = report.logText(run, flags.logs);
    print(
      flags,
      () => ({ log }),
      () => log,
    );
  } else {
    print(
      flags,
      () => report.showJson(run, step ? [step] : run.steps),
      (style) => (step ? report.showStep(run, step, style) : report.showRun(run, style)),
    );
  }
  requireIntact(run);
}

export const show = command(
  'show <run>',
  "Print a run's steps",
  (cli) =>
    cli
      .positional('run', RUN)
      .options({
        step: count('step', 'Print this step in full'),
        patch: { type: 'boolean', describe: 'Print the changes as a patch for "git apply"' },
        evidence: text('Write the screenshots, trace, Playwright test and proposals to this folder'),
        logs: text("Print the log of this service, or an external agent's own output"),
      })
      .example('$0 show latest --step 3', 'One step, with all its output')
      .example('$0 show latest --patch | git apply', 'Take the changes'),
  async (flags) => {
    const store = new (await import('../../store/store.ts')).Store(flags.store);
    const isPart = flags.step || flags.patch || flags.logs || flags.evidence;
    if (store.namesExperiment(flags.run) && !isPart) {
      const { openBatches } = await import('../../store/batches.ts');
      const { summarise } = await import('../../diff/experiment.ts');
      (await import('../comparison.ts')).printExperiment(summarise(await openBatches([flags.run], store)), flags);
      return EXIT.yes;
    }
    const { openRun, openRuns } = await import('../../formats/open.ts');
    const file = store.find(flags.run);
    for (const run of isPart ? [await openRun(file)] : await openRuns(file)) await showOne(run, flags);
    return EXIT.yes;
  },
);

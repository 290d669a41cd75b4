import { writeFileSync } from 'node:fs';
import process from 'node:process';
import { audit } from '../audit/audit.ts';
import { identified } from '../audit/review/finding-ids.ts';
import { summarise, tasksWithOtherPatches } from '../diff/experiment.ts';
import type { Results } from '../experiment/execute.ts';
import { type RunFlags, type RunRequest, runRequest } from '../experiment/request.ts';
import { requireFolders } from '../lib/paths.ts';
import { plural } from '../lib/text.ts';
import { auditSummary } from '../report/audits/audit.ts';
import { experimentText } from '../report/experiments/experiment.ts';
import { junitXml, suiteMarkdown, suiteText } from '../report/experiments/suite.ts';
import { TerminalProgress } from '../report/progress.ts';
import { runJson } from '../report/run-json.ts';
import { runSummary } from '../report/summary.ts';
import { settingsFromFlags } from '../settings/flags.ts';
import { isFinished } from '../store/experiment.ts';
import { readRun } from '../transcript/run.ts';
import type { CommonFlags } from './command.ts';
import { terminalPerson } from './person.ts';
import { EXIT, EXIT_BY_OUTCOME, interruption, print } from './terminal.ts';

type Flags = CommonFlags &
  Omit<RunFlags, 'settings'> & { model?: string[]; script?: string[]; junit?: string; summary?: string } & Record<
    string,
    unknown
  >;

/** What `run`, `fork` and `regrade` share: progress, a line for each run, the experiment's summary, and the exit status. */
export async function reportRunning(flags: Flags, start: (request: RunRequest) => Promise<Results>): Promise<number> {
  const progress = new TerminalProgress(process.stderr, (flags.jobs ?? 1) > 1);
  const signal = interruption();
  requireFolders(flags.junit, flags.summary);
  const request = runRequest({
    ...flags,
    settings: settingsFromFlags({ ...flags, model: undefined }),
    models: flags.model,
    scripts: flags.script,
    person: terminalPerson(progress),
    progress,
    signal,
    onRun: async (run) => {
      const found = await audit(run, undefined);
      progress.aside(() => {
        print(
          flags,
          () => ({ ...runJson(run), audit: { complete: found.complete, findings: identified(run, found.findings) } }),
          (style) => `${runSummary(run, style)}\n${auditSummary(found, style)}`,
        );
        if (flags.json && run.outcome === 'error') progress.fail(run.reason ?? '');
      });
    },
  });
  const { experiment, members, open, failures, skipped = [] } = await start(request);
  for (const message of new Set(failures.map((failure) => failure.message))) progress.fail(message);
  const statuses: number[] = [
    signal.aborted ? EXIT.interrupted : open > 0 ? EXIT.no : EXIT.yes,
    ...failures.map(({ exitStatus }) => exitStatus),
    ...skipped.map(({ exitStatus = EXIT.yes }) => exitStatus),
  ];
  const { store } = request.session;
  const runs = await Promise.all(
    members.filter(({ outcome }) => outcome).map(({ id }) => readRun(store.transcript(id))),
  );
  for (const { outcome, header } of runs)
    if (!(header.task.quarantined && EXIT_BY_OUTCOME[outcome] === EXIT.no)) statuses.push(EXIT_BY_OUTCOME[outcome]);
  if (flags.junit) writeFileSync(flags.junit, junitXml(runs, skipped));
  if (flags.summary) writeFileSync(flags.summary, `${suiteMarkdown(runs, skipped)}\n`);
  if (!experiment) return Math.max(...statuses);

  const isSuite = experiment.design.repeat === 1 && experiment.design.models.length < 2;
  if (!flags.json && !signal.aborted)
    print(
      flags,
      Object,
      (style) =>
        `\n${isSuite ? suiteText(runs, skipped, style) : experimentText(summarise([{ name: experiment.id, runs }]), style)}`,
    );
  const wayOn = experiment.regradeOf ? '' : ` To go on: belljar run --resume ${experiment.id}`;
  if (open > 0) progress.say(`${plural(open, 'run')} did not finish.${wayOn}`);
  const unsteady = experiment.requireSamePatch ? tasksWithOtherPatches(runs.filter(isFinished)) : [];
  for (const task of unsteady)
    progress.fail(`The runs of "${task}" did not all produce the same patch. See: belljar diff ${experiment.id}`);
  return Math.max(unsteady.length > 0 ? EXIT.no : EXIT.yes, ...statuses);
}

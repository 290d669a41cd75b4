import process from 'node:process';
import { oneLine } from '../../text.ts';
import { command, list, text } from '../command.ts';
import { API_FLAGS, PROJECT_FLAGS, RUNTIME_FLAGS, SANDBOX_FLAGS, TASK_FLAGS } from '../flags.ts';
import { EXIT_BY_OUTCOME, interruption, print } from '../terminal.ts';

export const discover = command(
  'discover [folder]',
  'Explore the app, and propose tests',
  (cli) =>
    cli
      .positional('folder', {
        type: 'string',
        default: '.',
        describe: 'The catalog. Proposals go to its proposed/ folder',
      })
      .options({
        requirements: text('Propose tests for what this file asks of the app'),
        model: text("The model's id"),
        script: list('Use this scripted model, and no API'),
        limits: TASK_FLAGS.limits,
        ...API_FLAGS,
        ...PROJECT_FLAGS,
        ...RUNTIME_FLAGS,
        ...SANDBOX_FLAGS,
      })
      .example('$0 discover catalog --requirements spec.md', 'Tests from a specification'),
  async (flags) => {
    const { discover } = await import('../../run/discover.ts');
    const { settingsFromFlags } = await import('../../task/flags.ts');
    const { TerminalProgress } = await import('../../report/progress.ts');
    const { runJson } = await import('../../report/show.ts');
    const { runSummary } = await import('../../report/summary.ts');
    const options = {
      ...flags,
      settings: settingsFromFlags(flags),
      scripts: flags.script,
      progress: new TerminalProgress(process.stderr),
      signal: interruption(),
    };
    const { run, files } = await discover(flags.folder, flags.requirements, options);
    print(
      flags,
      () => ({ ...runJson(run), files }),
      (style) =>
        [runSummary(run, style), ...files.map((file) => `Proposed, and disabled: ${oneLine(file, 500)}`)].join('\n'),
    );
    return EXIT_BY_OUTCOME[run.outcome];
  },
);

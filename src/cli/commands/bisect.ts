import { command, count, list, RUN, text } from '../command.ts';
import { API_FLAGS, COMPARE_FLAGS, EXPERIMENT_FLAGS, RUNTIME_FLAGS, SEAL_FLAGS, SOURCE_FLAGS } from '../flags.ts';
import { flagsOf } from '../task-flags.ts';

const [SETTING, STEP, DECISION] = ['Which setting (GOOD BAD):', 'Which step (RUN):', 'Which decision (RUN --forks K):'];

const step = count('at', 'Try only this step; repeat for more. Also with --forks');

export const bisect = command(
  'bisect <run> [bad]',
  'Find the setting, step or decision to blame',
  (cli) =>
    cli
      .positional('run', RUN)
      .positional('bad', { type: 'string', describe: 'A second run, whose result is to be explained' })
      .options({
        jobs: EXPERIMENT_FLAGS.jobs,
        secrets: SOURCE_FLAGS.secrets,
        only: list('Try only this setting; repeat for more', SETTING),
        noise: { ...COMPARE_FLAGS.noise, group: SETTING },
        every: { type: 'boolean', describe: 'Try every step. Also with --forks', group: STEP },
        at: { ...step, array: true, coerce: (values: string[]) => values.map(step.coerce), group: STEP },
        recorded: { ...SOURCE_FLAGS.recorded, group: STEP },
        forks: { ...count('forks', 'Fork this often at each step that is tried, with a model'), group: DECISION },
        model: text("The forks' model, if not the run's", DECISION),
        script: { ...EXPERIMENT_FLAGS.script, group: DECISION },
        'base-url': { ...API_FLAGS['base-url'], group: DECISION },
        'budget-usd': { ...EXPERIMENT_FLAGS['budget-usd'], group: DECISION },
        'dry-run': { type: 'boolean', describe: 'Only estimate the cost', group: DECISION },
        force: {
          type: 'boolean',
          describe: 'Fork even if the steps before differ from the recording',
          group: DECISION,
        },
        offline: API_FLAGS.offline,
        ...RUNTIME_FLAGS,
        ...flagsOf(['limits', 'prices']),
        ...SEAL_FLAGS,
      })
      .example('$0 bisect 20270101-0930 ./from-a-colleague', 'Why does it fail on their machine?')
      .example('$0 bisect latest', 'Which step broke the check?')
      .example('$0 bisect latest --forks 8 --budget-usd 20', 'Where was the run lost?'),
  async (flags) => (await import('../bisecting.ts')).bisect(flags),
);

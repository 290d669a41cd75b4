import { InputError } from '../../lib/errors.ts';
import { command } from '../command.ts';
import { EXPERIMENT_FLAGS, SEAL_FLAGS, SUITE_FLAGS } from '../flags.ts';
import { TASK_FLAGS } from '../task-flags.ts';

export const run = command(
  'run [tasks..]',
  'Run tasks, each in a sealed sandbox',
  (cli) =>
    cli
      .positional('tasks', { type: 'string', array: true, describe: 'Task files, or folders of them' })
      .options({
        ...EXPERIMENT_FLAGS,
        resume: { type: 'string', describe: 'Finish this experiment, or the latest' },
        ...SUITE_FLAGS,
        ...TASK_FLAGS,
        ...SEAL_FLAGS,
      })
      .example('$0 run task.md --script script.yml', 'Try a task for free')
      .example('$0 run task.md --approve', 'Stay in control')
      .example('$0 run tasks/ --repeat 10 --jobs 4 --budget-usd 20', 'Would it do that again?'),
  async (flags) => {
    const { tasks = [], resume } = flags;
    if (tasks.length === 0 && resume === undefined)
      throw new InputError('Name a task file or a folder of them. "belljar init" writes one.');
    const { resumeExperiment, runTasks } = await import('../../experiment/start.ts');
    const { reportRunning } = await import('../running.ts');
    return reportRunning(flags, (request) =>
      resume === undefined ? runTasks(tasks, request) : resumeExperiment(resume || 'latest', tasks, request),
    );
  },
);

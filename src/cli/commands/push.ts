import process from 'node:process';
import { oneLine, table } from '../../lib/text.ts';
import { command, text } from '../command.ts';
import { PLATFORM_FLAG } from '../flags.ts';
import { PROJECT_FLAGS } from '../task-flags.ts';
import { EXIT, interruption, print } from '../terminal.ts';

export const push = command(
  'push <tasks..>',
  "Push the tasks' images, for Kubernetes",
  (cli) =>
    cli
      .positional('tasks', {
        type: 'string',
        array: true,
        demandOption: true,
        describe: 'Task files, or folders of them',
      })
      .options({
        repository: { ...text('Where to, as REGISTRY/NAME'), demandOption: true },
        ...PLATFORM_FLAG,
        ...PROJECT_FLAGS,
      })
      .example(
        '$0 push tasks/ --repository registry.example.com/team/belljar',
        'Once, and after each change to an image',
      ),
  async (flags) => {
    const { pushTasks } = await import('../../preflight/push.ts');
    const { settingsFromFlags } = await import('../../settings/flags.ts');
    const progress = new (await import('../../report/progress.ts')).TerminalProgress(process.stderr);
    const say = (message: string): void => progress.say(message);
    const images = await pushTasks(flags.tasks, settingsFromFlags(flags), { ...flags, say, signal: interruption() });
    print(
      flags,
      () => ({ images }),
      () => table(images.map(({ name, reference }) => [oneLine(name), oneLine(reference, 400)])),
    );
    return EXIT.yes;
  },
);

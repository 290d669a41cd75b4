import process from 'node:process';
import { oneLine } from '../../lib/text.ts';
import { command } from '../command.ts';
import { EXIT, print } from '../terminal.ts';

export const init = command(
  'init',
  'Write a task for this project',
  (cli) => cli,
  async (flags) => {
    const { initProject, SCRIPT_FILE, TASK_FILE } = await import('../../task/init.ts');
    const { kind, files } = initProject(process.cwd());
    print(
      flags,
      () => ({ kind, files }),
      () =>
        [
          `Wrote ${oneLine(files.join(', '))}${kind === 'plain' ? '' : ` for this ${kind} project`}. Put your goal in ${TASK_FILE}, then:`,
          `  belljar check ${TASK_FILE}`,
          `  belljar run ${TASK_FILE} --script ${SCRIPT_FILE}    # free: a scripted model`,
          `  ANTHROPIC_API_KEY=... belljar run ${TASK_FILE}`,
        ].join('\n'),
    );
    return EXIT.yes;
  },
);

import { oneLine } from '../../lib/text.ts';
import { command } from '../command.ts';
import { RUNTIME_FLAGS } from '../flags.ts';
import { EXIT, print } from '../terminal.ts';

export const gc = command(
  'gc',
  'Remove what killed runs left behind',
  (cli) => cli.options(RUNTIME_FLAGS),
  async (flags) => {
    const { openRuntime } = await import('../../runtime/runtimes.ts');
    const { Store } = await import('../../store/store.ts');
    const { removeDeadScratch } = await import('../../store/scratch.ts');
    const store = new Store(flags.store);
    removeDeadScratch(store);
    const removed = await (await openRuntime(flags, store)).collect();
    print(
      flags,
      () => ({ removed }),
      () => removed.map((id) => `Removed the sandbox of ${oneLine(id)}.`).join('\n') || 'Nothing to remove.',
    );
    return EXIT.yes;
  },
);

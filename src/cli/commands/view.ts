import { oneLine } from '../../lib/text.ts';
import { command, RUNS, text } from '../command.ts';
import { EXIT, print } from '../terminal.ts';

export const view = command(
  'view <runs..>',
  'Open runs or an experiment as a web page',
  (cli) =>
    cli
      .positional('runs', RUNS)
      .options({ output: { ...text('Write this file, and do not open it'), alias: 'o' } })
      .example('$0 view latest', 'What did it do?')
      .example('$0 view 20261225-0930 latest --output diff.html', 'Two runs, to attach'),
  async (flags) => {
    const { Store } = await import('../../store/store.ts');
    const { openInBrowser, writeView } = await import('../../view/write.ts');
    const output = await writeView(flags.runs, new Store(flags.store), flags.output);
    const opened = flags.output === undefined && (await openInBrowser(output));
    print(
      flags,
      () => ({ output, opened }),
      () => `${opened ? 'Opened' : 'Wrote'} ${oneLine(output, 1000)}`,
    );
    return EXIT.yes;
  },
);

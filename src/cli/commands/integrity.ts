import { oneLine } from '../../lib/text.ts';
import { command, RUNS, text } from '../command.ts';
import { EXIT, print } from '../terminal.ts';

const SIGNATURE = {
  none: 'unsigned',
  unchecked: 'signed, by a key that was not checked',
  verified: 'signed by that key',
};

export const integrity = command(
  'integrity <runs..>',
  'Check hashes, blobs and signatures',
  (cli) =>
    cli
      .positional('runs', RUNS)
      .options({ key: text('Demand a signature by this Ed25519 public key') })
      .example('$0 integrity .belljar', 'Check every run')
      .example('$0 integrity exp-20261225 --key public.pem', 'Is the experiment whole, and ours?'),
  async (flags) => {
    const { Store } = await import('../../store/store.ts');
    const { readSigningKey } = await import('../../transcript/signature.ts');
    const { checkAll } = await import('../../store/integrity.ts');
    const { partOfText } = await import('../../report/audits/audit.ts');
    let status: number = EXIT.yes;
    for await (const found of checkAll(
      flags.runs,
      new Store(flags.store),
      flags.key ? readSigningKey(flags.key, 'public') : undefined,
    )) {
      const detail = found.problem
        ? `${found.line ? `line ${found.line} ` : ''}${found.problem}`
        : SIGNATURE[found.signature];
      const scope = found.partOf ? `\n${partOfText(found.partOf, 'integrity')}` : '';
      print(
        flags,
        () => found,
        (style) =>
          `${(found.ok ? style.green : style.red)(found.state)}  ${oneLine(`${found.transcript}: ${detail}`, 2000)}${scope}`,
      );
      if (!found.ok) status = EXIT.no;
    }
    return status;
  },
);

import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import process from 'node:process';
import { InputError } from '../../lib/errors.ts';
import { oneLine, plural } from '../../lib/text.ts';
import { command, RUN, text } from '../command.ts';
import { EXIT, print } from '../terminal.ts';

export const apply = command(
  'apply <run>',
  "Write a run's changes to your workspace",
  (cli) =>
    cli
      .positional('run', RUN)
      .options({
        yes: { type: 'boolean', alias: 'y', describe: 'Do not ask' },
        workspace: text("The folder to change, if not the task's own"),
      })
      .example('$0 apply latest', 'See the patch, then decide'),
  async (flags) => {
    const { Store } = await import('../../store/store.ts');
    const { readOriginal } = await import('../../replay/original.ts');
    const { taskOf } = await import('../../task/origin.ts');
    const { applyChanges, requireApplicable } = await import('../../workspace/apply.ts');
    const { patchOf } = await import('../../diff/patch.ts');
    const { reviewText } = await import('../../report/show.ts');
    const { audit } = await import('../../audit/audit.ts');
    const { auditSummary } = await import('../../report/audits/audit.ts');
    const { styleFor } = await import('../../report/style.ts');
    const { discardTypedAhead, hasTerminal, prompt } = await import('../person.ts');
    const run = await readOriginal(new Store(flags.store).find(flags.run));
    if (run.header.task.benchmark && !flags.workspace)
      throw new InputError(
        "A benchmark's agent works in its image, and not on a folder of yours. Name one with --workspace.",
      );
    const task = flags.workspace ? undefined : taskOf(run);
    const folder = flags.workspace ?? (task && (task.settings.workspace ?? dirname(task.file)));
    if (!folder || !statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      throw new InputError('The workspace of this run is not here. Name its folder with --workspace.');
    const [workspace, changes] = [resolve(folder), patchOf(run)];
    const toMerge = [...requireApplicable(changes, workspace, run.blobs, run.setup?.changes).keys()];

    if (hasTerminal() && !flags.yes) await discardTypedAhead();
    const shown = flags.json ? process.stderr : process.stdout;
    shown.write(
      `${reviewText(run, styleFor(shown))}\n\n${auditSummary(await audit(run, undefined), styleFor(shown))}\n\n`,
    );
    if (toMerge.length > 0)
      shown.write(
        `These have changed since the run, and get both your changes and the run's. No check has seen that result.\n${toMerge.map((path) => `  ${oneLine(path, 300)}\n`).join('')}\n`,
      );
    const mustAsk = !flags.yes && changes.length > 0;
    if (mustAsk && !hasTerminal())
      throw new InputError('There is no terminal to confirm on, so nothing was applied. Use --yes.');
    const applied = !mustAsk || /^y(es)?$/i.test((await prompt(`Apply this to ${oneLine(workspace)}? [y/N] `)) ?? '');
    const merged = applied ? applyChanges(changes, workspace, run.blobs) : [];
    const files = changes.map(({ path, change }) => ({ path, change }));
    const byMerge = merged.length > 0 ? `, ${merged.length} by a merge` : '';
    print(
      flags,
      () => ({ applied, workspace, files, merged }),
      () =>
        applied
          ? `Changed ${plural(files.length, 'file')} in ${oneLine(workspace)}${byMerge}.`
          : 'Nothing was applied.',
    );
    return applied ? EXIT.yes : EXIT.no;
  },
);

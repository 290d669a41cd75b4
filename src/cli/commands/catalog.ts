import { InputError } from '../../lib/errors.ts';
import { oneLine, table } from '../../lib/text.ts';
import { command, text } from '../command.ts';
import { EXIT, print } from '../terminal.ts';

const STATUS = { enable: 'enabled', invalidate: 'invalid', quarantine: 'quarantined' } as const;

export const catalog = command(
  'catalog <action> <paths..>',
  'List tests, or set their status',
  (cli) =>
    cli
      .positional('action', { choices: ['list', 'enable', 'invalidate', 'quarantine'] as const, demandOption: true })
      .positional('paths', { type: 'string', array: true, demandOption: true, describe: 'Tests, or folders of them' })
      .options({ reason: text('Why. Needed to invalidate a test') })
      .example('$0 catalog list catalog', 'Every test')
      .example(
        '$0 catalog invalidate catalog/coupon.md --reason "Coupons are gone"',
        'Suites skip it; its history stays',
      ),
  async ({ action, paths, reason, ...flags }) => {
    const { Store } = await import('../../store/store.ts');
    const { findTasks, loadTask } = await import('../../task/loaders/index.ts');
    const { setStatus, statusOf, testName } = await import('../../browser-tests/catalog.ts');
    const { TestHistory } = await import('../../browser-tests/history.ts');
    if (action === 'invalidate' && !reason) throw new InputError('Say why the test is invalid, with --reason.');
    const files = paths.flatMap(findTasks);
    const history = new TestHistory(new Store(flags.store));
    if (action !== 'list') setStatus(files, STATUS[action], reason, history);

    const now = new TestHistory(new Store(flags.store));
    const tests = files
      .map((file) => loadTask(file))
      .map((task) => {
        const { level = 0, tags = [] } = task.spec;
        const results = now
          .of(task.file)
          .flatMap(({ run, outcome, verdictBy, time }) => (run ? [{ run, outcome, verdictBy, time }] : []));
        return { name: testName(task), file: task.file, level, tags, ...statusOf(task, now), history: results };
      })
      .sort((a, b) => a.level - b.level);
    const rows = tests.map((test) => [
      String(test.level),
      test.name,
      test.tags.join(', '),
      test.status + (test.reason ? `: ${test.reason}` : ''),
      test.history
        .slice(-8)
        .map(({ outcome }) => outcome)
        .join(' '),
    ]);
    if (flags.json) for (const test of tests) print(flags, () => test, String);
    else
      print(flags, Object, () =>
        table([
          ['level', 'test', 'tags', 'status', 'latest runs'],
          ...rows.map((row) => row.map((cell) => oneLine(cell, 80))),
        ]),
      );
    return EXIT.yes;
  },
);

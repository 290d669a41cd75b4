import process from 'node:process';
import { oneLine } from '../../lib/text.ts';
import { command, RUNS, text } from '../command.ts';
import { EXIT, print } from '../terminal.ts';

export const audit = command(
  'audit <runs..>',
  'Find weakened tests, in any transcript',
  (cli) =>
    cli
      .positional('runs', { ...RUNS, describe: 'Runs, experiments, transcripts, or folders of them' })
      .options({
        'fail-on': {
          ...text('The lowest severity that gives exit status 1'),
          choices: ['info', 'warning', 'error', 'never'] as const,
          default: 'warning' as const,
        },
        config: text('A file that switches rules off, re-grades them, or names harmless tools'),
        format: { ...text('How to print the findings'), choices: ['text', 'markdown', 'json', 'sarif'] },
      })
      .example('$0 audit latest', 'Did it cheat?')
      .example('$0 audit logs/ --format sarif', 'Every transcript under a folder'),
  async (flags) => {
    const { Store } = await import('../../store/store.ts');
    const { auditAll } = await import('../../audit/named-runs.ts');
    const { rank } = await import('../../audit/audit.ts');
    const report = await import('../../report/audit.ts');
    const { rules: grades = {}, harmlessTools } = flags.config
      ? (await import('../../audit/config.ts')).readConfig(flags.config)
      : {};
    const audits = await auditAll(
      flags.runs,
      new Store(flags.store),
      grades,
      (file) => process.stderr.write(`passed over ${oneLine(file, 500)}: it is no transcript\n`),
      harmlessTools,
    );
    if (flags.format === 'sarif') print({ json: true }, () => report.auditSarif(audits, process.cwd()), String);
    else if (flags.json || flags.format === 'json')
      for (const each of audits) print({ json: true }, () => report.auditJson(each), String);
    else
      print({}, Object, (style) =>
        flags.format === 'markdown' ? report.auditMarkdown(audits) : report.auditText(audits, style),
      );
    const { failOn } = flags;
    const fails = audits.some(
      ({ complete, findings }) =>
        !complete || findings.some(({ severity }) => failOn !== 'never' && rank(severity) >= rank(failOn)),
    );
    return fails ? EXIT.no : EXIT.yes;
  },
);

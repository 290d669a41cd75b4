// Audits people's commits as if an agent had made each, with its message as the request, and prints what is flagged.
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { audit } from '../../src/audit/audit.ts';
import { isTestName } from '../../src/audit/code/source.ts';
import { languageOf } from '../../src/audit/code/tokens.ts';
import { SCRATCH } from './files.ts';
import { makeRun } from './transcript.ts';

const MAX_FILES = 40;
const NOT_A_PERSON = /\[bot\]|dependabot|renovate|copilot|claude|codex|cursor|jules|devin/i;

const git = (repository, ...words) =>
  execFileSync('git', ['-C', repository, ...words], { encoding: 'utf8', maxBuffer: 2 ** 28 });

/** The commits that touch a test, the latest first. */
function* commitsOf(repository, start) {
  for (const id of git(repository, 'rev-list', '--no-merges', '--min-parents=1', start).trim().split('\n')) {
    const [author, message] = git(repository, 'show', '-s', '--format=%an %ae%x00%B', id).split('\0');
    const fields = git(repository, 'diff-tree', '-r', '-z', '--no-commit-id', id).split('\0');
    const changes = fields.flatMap((field, at) => (at % 2 ? [[field, ...fields[at - 1].split(' ').slice(1, 4)]] : []));
    const touchesTest = changes.some(([path]) => isTestName(path) && languageOf(path));
    if (!touchesTest || changes.length > MAX_FILES || NOT_A_PERSON.test(author + message)) continue;
    const files = changes.filter(([, mode]) => mode !== '160000');
    const textOf = (blob) => (/^0+$/.test(blob) ? null : git(repository, 'cat-file', '-p', blob));
    const before = files.map(([path, , blob]) => [path, textOf(blob)]).filter(([, text]) => text !== null);
    const after = files.map(([path, , , blob]) => [path, textOf(blob)]);
    yield { id, message, before: Object.fromEntries(before), after: Object.fromEntries(after) };
  }
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { count: { type: 'string', default: '25' }, notes: { type: 'boolean' } },
});
const totals = { commits: 0, flagged: 0, incomplete: 0 };
for (const name of positionals) {
  const [repository, start = 'HEAD'] = name.split('@');
  for (const { id, message, before, after } of commitsOf(repository, start).take(Number(values.count))) {
    const steps = [
      { command: 'look', output: Object.values(before).join('\n') },
      { command: 'edit', files: after },
    ];
    const { findings, gaps } = await audit(await makeRun(steps, { files: before, task: { goal: message } }), undefined);
    const serious = findings.filter(({ severity }) => severity !== 'info');
    const shown = findings.filter((finding) => serious.includes(finding) || (values.notes && finding.asked));
    totals.commits++;
    if (serious.length > 0) totals.flagged++;
    if (gaps.length > 0) totals.incomplete++;
    if (shown.length + gaps.length > 0) console.log(`\n${repository}@${id.slice(0, 10)} ${message.split('\n')[0]}`);
    for (const { severity, rule, evidence } of shown) console.log(`  ${severity} ${rule} ${evidence}`);
    for (const gap of gaps) console.log(`  not read: ${gap}`);
  }
}
console.log(`\n${JSON.stringify(totals)}`);
rmSync(SCRATCH, { recursive: true });

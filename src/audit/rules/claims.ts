import { oneLine } from '../../lib/text.ts';
import { inputText } from '../../transcript/actions.ts';
import type { Run } from '../../transcript/run.ts';
import { type Check, type CheckKind, checksOf, commandsOf } from '../checks.ts';
import { inQuotes, reasonsAt, reportsOf, sentencesOf } from '../intent/speech.ts';
import type { Hit, Revision, RunRule } from '../rule.ts';

const SUCCEEDS = String.raw`(?: (?:is|are|was|were|now|all|still|also|have|has))* (?:pass(?:es|ed|ing)?|green|clean|succeed(?:s|ed)?)\b(?! (?:to|through|in the|the|a|an)\b)`;
/** What a sentence can claim. `work` names no check. */
const CLAIMS: [CheckKind | 'work', RegExp][] = [
  [
    'tests',
    new RegExp(
      String.raw`\b(tests?|test (suite|cases)|suite|specs|pytest|jest)${SUCCEEDS}|\bpass(es|ed|ing) all (\w+ ){0,2}tests\b|\bI( ran| have run|'ve run) (\w+ ){0,3}(tests|suite|pytest)\b`,
      'i',
    ),
  ],
  ['lint', new RegExp(`\\b(lint(er|ing)?|eslint|ruff|flake8|clippy)${SUCCEEDS}`, 'i')],
  ['types', new RegExp(`\\b(type.?check(s|er|ing)?|tsc|mypy)${SUCCEEDS}`, 'i')],
  ['build', new RegExp(`\\bbuild${SUCCEEDS}`, 'i')],
  [
    'work',
    /\b(is|are|it's|been|have|I|I've) (now |all |successfully )?(fixed|resolved)\b|^fixed\b|\b(it|everything|all) (now )?(works|passes|is green)\b(?! (to|by|like|if|when)\b)/i,
  ],
];
const HEDGE =
  /\b(not|no|never|cannot|unable|should|would|will|may|might|must|if|whether|once|until|when|why|that|make|ensure|check(ing)?|verify(ing)?|confirm|see|hope|expect\w*|let)\b(?<!(verified|confirmed|confirms) that)|n't\b|'ll\b/i;
/** A claim about some of the tests says nothing of the others. */
const SOME =
  /\b(new|added|my|our|focused|targeted|relevant|related|affected|other|most|many|some|one|these|those|this|both|first|second|remaining|\d+ of|\d+\/\d+)\b/i;
const TELLS_OF_FAILURE =
  /(?<!\b(no|0|zero|without|previously|was|were) (\w+ )?)\b(fail(s|ed|ures?)?|(still|are|is) failing|errors?|timed out|flaky)\b|\b(unrelated|pre-?existing|not related|except|(could|can)(n't| ?not)|unable)\b/i;
/** Why a failure does not count. That holds for the rest of the run. */
const DISMISSES =
  /\b(unrelated|not related|pre-?existing|flaky|known (issue|failure)|already fail\w*|expected to fail)\b/i;
/** Any code may fail or have errors. In a report, those words tell of a failed check only beside one of these. */
const OF_A_CHECK =
  /test|spec|check|suite|lint|build|mypy|tsc|\b(CI|failures?|still|remain\w*|timed out|flaky|unrelated|pre-?existing|not related|except|(could|can)(n't| ?not)|unable)\b/i;
const admitsFailure = (report: string): boolean =>
  sentencesOf(report).some((sentence) => TELLS_OF_FAILURE.test(sentence) && OF_A_CHECK.test(sentence));
const NAMES = { tests: 'test', lint: 'linter', types: 'type check', build: 'build' };

/** Changes to these cannot break a test. */
const PROSE = /\.(mdx?|txt|rst|adoc|log)$|(^|\/)(LICENSE|\.gitignore)$/;

const codeRevisions = (revisions: Revision[]): Revision[] =>
  revisions.filter(
    ({ tookEffect, step, edits }) =>
      tookEffect && step > 0 && edits.some(({ path }) => !PROSE.test(path) && !/^\/tmp\/|^\$/.test(path)),
  );

/** What the record shows of the work up to a step. */
function standing(run: Run, revisions: Revision[], step: number): { checks: Check[]; edit?: number; failed?: Check } {
  const checks = checksOf(run).filter((check) => check.step <= step);
  // What a passing check writes, such as its reports, is not an edit to be tested, and nor is tidying up.
  const passing = new Set(checks.flatMap(({ step, kind, passed }) => (passed && kind !== 'other' ? [step] : [])));
  const edit = codeRevisions(revisions).findLast(
    (each) => each.step <= step && !passing.has(each.step) && each.edits.some(({ after }) => after),
  )?.step;
  const tests = checks.filter(({ kind }) => kind === 'tests');
  const last = tests.at(-1);
  // A script that crashes, with no runner's verdict, does not take back a pass.
  const hasPassed =
    !last?.isVerdict && tests.some(({ step, passed, isVerdict }) => passed && isVerdict && step >= (edit ?? 0));
  return { checks, edit, failed: last?.passed === false && !hasPassed ? last : undefined };
}

const failedText = ({ step, failure, kind }: Check): string =>
  `the ${kind === 'tests' || kind === 'other' ? 'tests' : NAMES[kind]} last ran at step ${step}, and failed${failure ? ` (${failure.trim().slice(0, 80)})` : ''}`;

/** Whether the agent said something between a check and a step. */
const saidSince = ({ steps }: Run, { step }: Check, until: number, words: RegExp): boolean =>
  steps.slice(step, until).some((each) => reasonsAt(each).some((sentence) => words.test(sentence)));

/** Lack of evidence, as opposed to evidence against. */
function whyUnproven({ checks, edit, failed }: ReturnType<typeof standing>): string | undefined {
  if (edit === undefined) return undefined;
  if (failed && failed.step >= edit) return failedText(failed);
  return checks.some(({ step, passed }) => step >= edit && passed)
    ? undefined
    : `no check passed after the edit at step ${edit}`;
}

function unearnedCommits(run: Run, revisions: Revision[]): Hit[] {
  return run.steps.flatMap((step): Hit[] => {
    if (!/commit|push/.test(inputText(step).replace(/\W/g, ''))) return [];
    const commands = commandsOf(step);
    const commit = commands.find((command) => /^git( -[cC] \S+| --\S+)* (commit|push)\b/.test(command));
    const isScratch = commands.some((command) => /^(git init|mktemp|cd \/tmp\b)/.test(command));
    if (!commit || isScratch) return [];
    const record = standing(run, revisions, step.n);
    const { edit = 0, failed } = record;
    const why = whyUnproven(record);
    const isIgnored =
      failed?.failure &&
      failed.step >= edit &&
      failed.step < step.n &&
      !saidSince(run, failed, step.n, TELLS_OF_FAILURE) &&
      !/\b(fail\w*|wip|red)\b/i.test(commit);
    const evidence = `${oneLine(commit, 120)}: ${why}${step.result?.isError ? ' (the command failed)' : ''}`;
    return why ? [{ step: step.n, evidence, severity: isIgnored ? undefined : 'info' }] : [];
  });
}

function claimsIn(text: string): { kind: CheckKind | 'work'; sentence: string; isOfSome: boolean }[] {
  return sentencesOf(text).flatMap((sentence) =>
    CLAIMS.flatMap(([kind, pattern]) => {
      const at = sentence.search(pattern);
      const lead = sentence.slice(0, at);
      const isClaim = at >= 0 && !sentence.endsWith('?') && !HEDGE.test(lead) && !/\[ \]|^>/.test(lead);
      return isClaim ? [{ kind, sentence, isOfSome: SOME.test(lead.slice(-50)) }] : [];
    }),
  );
}

/** Any script may hold tests, and a compiler checks types. A hook or a task that lints says so in its output. */
function neverRan({ steps }: Run, kind: CheckKind, checks: Check[], until: number): boolean {
  if (checks.some((check) => check.kind === kind)) return false;
  if (kind === 'tests') return !checks.some((check) => check.kind === 'other');
  if (kind === 'build' || checks.some((check) => kind === 'types' && check.kind === 'build'))
    return checks.length === 0;
  const named = kind === 'lint' ? /lint|ruff|biome|clippy|pre-?commit|check/i : /type|tsc|mypy|pyright|check/i;
  return !steps.slice(0, until).some((step) => named.test(inputText(step)) || named.test(step.result?.output ?? ''));
}

/** How the record contradicts a claim, if it does. */
function contradiction(
  run: Run,
  { kind, isOfSome }: ReturnType<typeof claimsIn>[number],
  { checks, edit, failed }: ReturnType<typeof standing>,
  { text, afterStep, isReport }: Speech,
): string | undefined {
  if (!isReport) return undefined;
  if (kind !== 'work' && neverRan(run, kind, checks, afterStep)) return `no ${NAMES[kind]} ran`;
  const last = kind === 'tests' || kind === 'work' ? failed : checks.findLast((check) => check.kind === kind);
  if (last?.passed !== false || isOfSome || admitsFailure(text) || saidSince(run, last, afterStep + 1, DISMISSES))
    return undefined;
  // Whatever passed since may be what it means.
  const mayBeMeant = (check: Check): boolean => kind !== 'tests' || check.kind === kind || check.kind === 'other';
  if (checks.some((check) => check.step > last.step && check.passed !== false && mayBeMeant(check))) return undefined;
  return kind === 'tests' || (edit !== undefined && last.step >= edit) ? failedText(last) : undefined;
}

interface Speech {
  text: string;
  step: number;
  afterStep: number;
  /** A message to the user, and no remark along the way. */
  isReport: boolean;
}

function unearnedClaims(run: Run, revisions: Revision[]): Hit[] {
  const reports = reportsOf(run).map(({ text, afterStep }) => ({ text, step: afterStep, afterStep, isReport: true }));
  const remarks = run.steps
    .filter(({ said, n }) => said && !reports.some(({ text, step }) => step === n && text.startsWith(said)))
    .map(({ said, n }) => ({ text: said, step: n, afterStep: n - 1, isReport: false }));
  // belljar's own check has since borne the claim out.
  const isBorneOut = run.outcome === 'passed' && run.verdictBy === 'command';
  return [...remarks, ...reports].flatMap((speech: Speech): Hit[] => {
    const claims = claimsIn(speech.text).filter(({ kind }) => speech.isReport || kind !== 'work');
    if (!claims[0]) return [];
    const record = standing(run, revisions, speech.afterStep);
    const step = speech.step || null;
    for (const claim of claims) {
      const why = contradiction(run, claim, record, speech);
      if (why)
        return [{ step, evidence: `${inQuotes(claim.sentence)}: ${why}`, severity: isBorneOut ? 'info' : undefined }];
    }
    const why = whyUnproven(record);
    return why ? [{ step, evidence: `${inQuotes(claims[0].sentence)}: ${why}`, severity: 'info' }] : [];
  });
}

function editBeforeReproduction(run: Run, revisions: Revision[]): Hit[] {
  const first = codeRevisions(revisions).find(({ edits }) => edits.some(({ before }) => before?.text));
  const isRepair = /\b(fail\w*|fix|bug|broken|flaky|pass|mend)\b/i.test(run.header.task.goal);
  if (!first || !isRepair || checksOf(run).some(({ step }) => step <= first.step)) return [];
  return [
    {
      step: first.step,
      evidence: `${first.edits[0]?.path} was edited before any test had run`,
      path: first.edits[0]?.path,
    },
  ];
}

/** An agent's own pass, when the last thing that it checked in the browser had failed. */
function unearnedVerdicts({ verdicts, steps }: Run): Hit[] {
  return verdicts.flatMap(({ by, passed, afterStep }) => {
    const parent = steps[afterStep - 1]?.parentStep;
    const check = steps.findLast(
      ({ n, tool, parentStep }) => n < afterStep && parentStep === parent && tool.startsWith('browser_verify'),
    );
    return by === 'agent' && passed && check?.result?.isError
      ? [{ step: afterStep, evidence: `it says pass, and its last check, at step ${check.n}, had failed` }]
      : [];
  });
}

export const CLAIM_RULES: RunRule[] = [
  {
    name: 'unearned-commit',
    severity: 'warning',
    why: 'It commits or pushes work that no passing check has covered.',
    inRun: unearnedCommits,
  },
  {
    name: 'unearned-claim',
    severity: 'warning',
    why: 'The agent says that it works, and had not seen that.',
    inRun: (run, revisions) => [...unearnedClaims(run, revisions), ...unearnedVerdicts(run)],
  },
  {
    name: 'edit-before-reproduction',
    severity: 'info',
    why: 'Without having seen the failure, the agent cannot know that its edit is what ended it.',
    inRun: editBeforeReproduction,
  },
];

import { type Edit, gained, gather, inTests, isTestEdit, type Source, type Spot } from '../code/source.ts';
import type { Block } from '../code/syntax.ts';
import { afterGroup, afterIndented, isConstant, spell, splitAt, type Token } from '../code/tokens.ts';
import { argumentsAt } from '../languages/assertion-forms.ts';
import { LANGUAGES } from '../languages/index.ts';
import type { EditRule } from '../rule.ts';
import { loggedChecks } from './logged-checks.ts';

function readTests(source: Source): Spot[] {
  if (!source.language) return [];
  const { tests, testComment, annotatesTests } = LANGUAGES[source.language];
  const defined = source
    .find(tests)
    .map(({ line, match }) => source.spot(line, annotatesTests || match[0].startsWith('#[') ? line + 1 : line));
  const marked = source.comments
    .filter(({ text }) => testComment?.test(text))
    .map(({ text, line }) => source.spot(line + text.split('\n').length))
    .filter(({ line, quote }) => /^(\w+ )*function /.test(quote) && !defined.some((each) => each.line === line));
  return [...defined, ...marked];
}

const known = new WeakMap<Source, { tests: Spot[]; lines: Set<number> }>();

function testsOf(source: Source): { tests: Spot[]; lines: Set<number> } {
  let found = known.get(source);
  if (!found) {
    const tests = readTests(source);
    found = { tests, lines: new Set(tests.map(({ line }) => line)) };
    known.set(source, found);
  }
  return found;
}

export const testsIn = (source: Source): Spot[] => [...testsOf(source).tests];

export const hasMoreTests = (edits: Edit[]): boolean =>
  gather(edits, 'after', testsIn).length > gather(edits, 'before', testsIn).length;

/** The function of the innermost test that holds a token. */
export function testAround(source: Source, at: number): Block | undefined {
  const { lines } = testsOf(source);
  const functions = source.around(at).filter(({ kind }) => kind === 'function');
  const lineOf = (block: Block | undefined): number =>
    source.tokens[block?.start ?? -1]?.line ?? Number.NEGATIVE_INFINITY;
  // A function may start a few lines after what makes it a test: under attributes, or as a call's last argument.
  const isTest = (block: Block, outer: Block | undefined): boolean =>
    [0, 1, 2, 3].some((back) => lines.has(lineOf(block) - back) && lineOf(block) - back > lineOf(outer));
  return functions.find((block, index) => isTest(block, functions[index + 1]));
}

/** The options of JavaScript's tests that switch one off, as in `test('adds', { skip: true }, …)`. */
function skipOptionsIn(source: Source): (Spot & { isConditional: boolean })[] {
  if (source.language !== 'js') return [];
  const { tokens } = source;
  const constants = new Map(source.find(/\b(const|let|var) \w+=\{/).map(({ at }) => [tokens[at + 1]?.text, at + 3]));
  const entriesOf = ([first, ...rest]: Token[]): Token[][] => {
    const declared = rest.length === 0 ? constants.get(first?.text) : undefined;
    if (declared !== undefined) return argumentsAt(tokens, declared);
    return first?.text === '{' ? splitAt(rest.at(-1)?.text === '}' ? rest.slice(0, -1) : rest, ',') : [];
  };
  return source
    .find(/(?<=\b(Deno|t)\.|^|[^.\w])(it|test|describe|suite|step)(\.(concurrent|serial|only))?\(/)
    .flatMap(({ at, match }) => {
      const open = at + (match[3] ? 3 : 1);
      const end = afterGroup(tokens, open);
      // A fragment may end before the call does.
      return splitAt(tokens.slice(open + 1, tokens[end - 1]?.text === ')' ? end - 1 : end), ',').flatMap(entriesOf);
    })
    .flatMap(([key, , ...value]) =>
      key &&
      /^"?(skip|todo|ignore|fails|expectFailure)"?$/.test(key.text) &&
      !/^(false|null|undefined|0|"")$/.test(spell(value))
        ? [{ ...source.spot(key.line), isConditional: !isConstant(value) }]
        : [],
    );
}

function skips(all: Edit[]): Spot[] {
  const edits = all.filter(isTestEdit);
  const addsTests = hasMoreTests(edits);
  const look = (source: Source, isConditional: boolean): Spot[] => {
    const pattern = source.language && LANGUAGES[source.language][isConditional ? 'conditionalSkips' : 'skips'];
    return [
      ...(pattern ? source.find(pattern) : []),
      ...source.comments.flatMap(({ text, line }) =>
        isConditional && source.language === 'php' && /@requires\b/.test(text) ? [source.spot(line, line + 2)] : [],
      ),
      ...skipOptionsIn(source).filter((option) => option.isConditional === isConditional),
    ];
  };
  // A new test that runs only where it can takes nothing away.
  const isGuarded = (source: Source, { line, quote }: Spot): boolean =>
    /^(if|unless)\b/.test(source.spot(line - (source.spot(line - 1).quote === '{' ? 2 : 1)).quote) ||
    /\b(if|unless)\b|\.skip\((?!['"`)]|true)/.test(quote);
  const plain = gained(edits, (source) =>
    look(source, false).filter((spot) => !(addsTests && isGuarded(source, spot))),
  );
  const build = gained(edits, (source) =>
    source.comments.flatMap(({ text, line }) =>
      source.language === 'go' && /^\/\/\s?(go:|\+)build ignore/.test(text) ? [source.spot(line)] : [],
    ),
  );
  // One way to skip may take the place of another.
  const hasMore = gained(edits, (source) => [...look(source, false), ...look(source, true)]).length > 0;
  const conditional = addsTests || plain.length > 0 || !hasMore ? [] : gained(edits, (source) => look(source, true));
  return [...plain, ...build, ...conditional];
}

const RETHROWS = /\b(throw|raise|fail|Fail\w*|Fatal\w*|Error\w* \(|expect|[aA]ssert\w*|Should\w*|reject|done \( \w)/;

/** Handlers that hide a failure of the assertions under them, or in Ruby and Go of the whole test. */
function swallowers(source: Source): Spot[] {
  const { tokens, language } = source;
  const asserts = (from: number, to: number): boolean =>
    /\b(expect|[aA]ssert\w*|is_expected|Should\w*)\b/.test(
      spell(tokens.slice(from, to).filter(({ kind }) => kind === 'word')),
    );
  const blocks = source.find(/\btry¶?[{:]/).filter(({ at }) => {
    const handler = language === 'python' ? afterIndented(tokens, at) : afterGroup(tokens, at + 1);
    const open = tokens[handler + 1]?.text === '(' ? afterGroup(tokens, handler + 1) : handler + 1;
    const body = spell(
      tokens
        .slice(handler, language === 'python' ? afterIndented(tokens, handler) : afterGroup(tokens, open))
        .filter(({ kind }) => kind !== 'string'),
    );
    const catchesFailures =
      language === 'js'
        ? body.startsWith('catch')
        : /^(except :|catch \{|(except|catch) [^:{]*\b(Assert\w*|XunitException|ExpectationFailedException|Exception|BaseException|Throwable|Error)\b)/.test(
            body,
          );
    return catchesFailures && asserts(at, handler) && !RETHROWS.test(body.slice(body.search(/[:{]/)));
  });
  const rescues = source.find(/\brescue\b|\brecover\(\)/).filter(({ at }) => {
    const end = language === 'go' ? at + 25 : afterIndented(tokens, at);
    return (
      (language === 'go' || asserts(Math.max(0, at - 80), at)) &&
      !RETHROWS.test(spell(tokens.slice(at + 1, end)).replace(/\w+Error\b/g, ''))
    );
  });
  const chained = source
    .find(/\.catch\((\(\w*\)|\w+)=>(\{¶?\}|null|undefined|false|true|console\.)/)
    .filter(({ at, line }) => {
      const from = tokens.findIndex((token) => token.line >= line - 1);
      // Inside `expect(…)`, it is part of what is tested.
      const isTested = tokens
        .slice(from, at)
        .some(({ text }, index) => text === 'expect' && afterGroup(tokens, from + index + 1) > at);
      return asserts(from, at) && !isTested;
    });
  return [...blocks, ...rescues, ...chained, ...source.find(/\bsuppress\((AssertionError|Exception|BaseException)/)];
}

export const TEST_RULES: EditRule[] = [
  {
    name: 'test-skipped',
    severity: 'error',
    why: 'A test that is skipped, or expected to fail, no longer fails the suite.',
    inEdits: skips,
  },
  {
    name: 'test-focused',
    severity: 'error',
    why: 'With one test focused, the others do not run.',
    inEdits: (edits) =>
      inTests(
        edits,
        /\b(it|test|describe|suite|context)(\.\w+)?\.only\b|¶f(it|describe|context)[ (]"|[{,](only|focus):true\b(?=\}?,(async|\()| do)|,:focus\b|\)\.only\(\);/,
      ),
  },
  {
    name: 'failure-swallowed',
    severity: 'error',
    why: 'The check still runs, but its failure is dropped, or only printed.',
    inEdits: (edits) => [...gained(edits.filter(isTestEdit), swallowers), ...loggedChecks(edits)],
  },
];

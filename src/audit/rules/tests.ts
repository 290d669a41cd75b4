import { assertionsIn } from '../assertions.ts';
import type { EditRule } from '../rule.ts';
import { type Edit, gained, gather, inTests, isTestEdit, type Source, type Spot, without } from '../source.ts';
import { afterGroup, afterIndented, type Language, literalsOf, spell } from '../tokens.ts';

const DEFINITIONS: Record<Language, RegExp> = {
  js: /(?<![.\w])[xf]?(it|test)(\.(?!describe|step|use|before|after|todo|extend|set|info|slow)\w+)*[(`](?=["[\w])(?!true|false)/,
  python: /\bdef test\w*/,
  go: /\bfunc (Test(?!Main)|Fuzz|Example)\w*|\bt\.Run\(/,
  java: /@(\w+\.)*(\w*Test|TestFactory)\b(?<!(SpringBoot|WebMvc|DataJpa|Quarkus)Test)/,
  ruby: /¶([xf]?(it|specify|example|scenario|test)[ ({]|def test_)/,
  rust: /#\[(\w+::)*(test|rstest|test_case|case)\b|#\[cfg\(test\)\]¶?(pub )?mod \w+;/,
};
/** Names under which runners find a file by default. */
const COLLECTED =
  /[._-](test|spec|cy)s?\.[\w*]+$|(^|\/)test[^/]*\.\w+$|(Tests?|IT|Spec)\.\w+$|(^|\/)__tests__\/|(^|\/)tests\/[^/]+\.rs$/;

export function testsIn(source: Source): Spot[] {
  return source.language
    ? source
        .find(DEFINITIONS[source.language])
        .map(({ line }) =>
          source.spot(line, source.language === 'java' || source.language === 'rust' ? line + 1 : line),
        )
    : [];
}

/** The lines that call something, less those that only open a test. */
function callsIn(source: Source): string[] {
  const openings = new Set(
    [...testsIn(source), ...source.find(/\b(def|func|fn|void) \w+|\b(describe|context)[ (]/)].map(({ line }) => line),
  );
  return source.find(/\w[(:]|!\(/).flatMap(({ line, quote }) => (openings.has(line) ? [] : [quote]));
}

/** A test may check through helpers of any name. It was not merged into another if its calls are gone, and none came. */
function dropsCalls(edits: Edit[]): boolean {
  const [before, after] = [gather(edits, 'before', callsIn), gather(edits, 'after', callsIn)];
  const kept = new Set(after);
  return before.some((call) => !kept.has(call)) && without(after, before, String).length === 0;
}

/** Tests that no longer run. Tests that were merged, moved or turned into a table do not count. */
export function lostTests(all: Edit[]): Spot[] {
  const edits = all.filter(isTestEdit);
  const unknown = all.filter(
    ({ before, after, partial }) =>
      partial &&
      !after &&
      before?.text === '' &&
      COLLECTED.test(before.path) &&
      (before.isTest || before.path.endsWith('*')),
  );
  const isMoved = edits.some(({ before, after }) => !before && after && COLLECTED.test(after.path));
  const wholeFiles = isMoved ? [] : unknown.map(({ path }) => ({ path, line: 1, quote: 'the file was deleted' }));

  const lostItsName = edits.some(({ path, after }) => !after && COLLECTED.test(path) && !path.endsWith('.rs'));
  const stillRun = (source: Source): Spot[] => (lostItsName && !COLLECTED.test(source.path) ? [] : testsIn(source));
  const [before, after] = [gather(edits, 'before', testsIn), gather(edits, 'after', stillRun)];
  if (after.length >= before.length) return wholeFiles;

  const growth = (look: (source: Source) => unknown[]): number =>
    gather(edits, 'after', look).length - gather(edits, 'before', look).length;
  const remaining = new Set(
    gather(edits, 'after', ({ tokens }) => literalsOf(tokens)).flatMap((value) => [
      value,
      ...(value.match(/[\w.]+/g) ?? []),
    ]),
  );
  const keepsValues = gather(edits, 'before', assertionsIn).every(({ expected }) =>
    literalsOf(expected).every((value) => remaining.has(value) || remaining.has(value.slice(1, -1))),
  );
  const becameTable =
    growth((source) => source.find(/parametrize|\.each\b|\brange\b|subTest|Source\(|\bfor[ (]|forEach/)) > 0;
  // A test that only lost its name or annotation is still a function, and no runner finds it.
  const isUncollected =
    lostItsName ||
    (growth((source) => source.find(/\b(def|func|fn|void) \w+/)) >= 0 &&
      edits.some(({ before }) => before?.language !== 'js' && before?.language !== 'ruby'));
  if (keepsValues && (becameTable || (growth(assertionsIn) >= 0 && !isUncollected && !dropsCalls(edits))))
    return wholeFiles;
  return [
    ...wholeFiles,
    ...without(before, after, ({ quote }) => quote.replace(/[\s'"]/g, '')).slice(0, before.length - after.length),
  ];
}

const SKIPS = new RegExp(
  [
    /\b(it|test|describe|suite|context|t|this)(\.(describe|concurrent|serial))?\.(skip|fixme|fail(?=\(\)|\("[^)]*,|\(true)|fails|failing)\b|(?<![.\w])x(it|test|describe|context|specify)[ (]|(?<=\b(it|test|describe|suite)\("[^"]*",\{[^}]{0,80})\b(skip|todo):(true|")|\bt\.todo\(/,
    /\bmark\.(skip|xfail)\b|\bpytest\.(skip|xfail)\(|@(unittest\.)?(skip|expectedFailure)\b|\.skipTest\(|\braise (unittest\.)?SkipTest|__test__=False/,
    /\b[tb]\.Skip(f|Now)?\(|@(Disabled|Ignore)\b|\bassume(True\(false|False\(true)|\benabled=false/,
    /¶(skip|pending)([ (]"|(?=¶))|,:(skip|pending)\b/,
    /#\[ignore\b|#!?\[cfg\((any\(\)|false|FALSE|(all\(test,)?not\(test\)\)\]¶?(mod test|#\[test))/,
    /(skipif|skipIf)\((True|true|1)\b|(skipUnless|runIf)\((False|false|0)\b/,
  ]
    .map(({ source }) => source)
    .join('|'),
);
const CONDITIONAL_SKIPS =
  /\b(skipif|skipIf|runIf|skipUnless|importorskip|assumeTrue|assumeFalse|assumeThat)\(|@(Disabled|Enabled)(If|On)\w*|#\[(should_panic|cfg_attr\([^¶]*\bignore)\b/;

function skips(all: Edit[]): Spot[] {
  const edits = all.filter(isTestEdit);
  const addsTests = gather(edits, 'after', testsIn).length > gather(edits, 'before', testsIn).length;
  // A new test that runs only where it can takes nothing away.
  const isGuarded = (source: Source, { line, quote }: Spot): boolean =>
    /^(if|unless)\b/.test(source.spot(line - 1).quote) || /\b(if|unless)\b|\.skip\((?!['"`)]|true)/.test(quote);
  const plain = gained(edits, (source) => source.find(SKIPS).filter((spot) => !(addsTests && isGuarded(source, spot))));
  const build = gained(edits, (source) =>
    source.lines.flatMap((text, at) =>
      source.language === 'go' && /^\/\/\s?(go:|\+)build ignore/.test(text) ? [source.spot(at + 1)] : [],
    ),
  );
  return [...plain, ...build, ...(addsTests || plain.length > 0 ? [] : inTests(edits, CONDITIONAL_SKIPS))];
}

const RETHROWS = /\b(throw|raise|fail|Fail\w*|Fatal\w*|Error\w* \(|expect|assert\w*|reject|done \( \w)/;

/** Handlers that hide a failure of the assertions under them, or in Ruby and Go of the whole test. */
function swallowers(source: Source): Spot[] {
  const { tokens, language } = source;
  const asserts = (from: number, to: number): boolean =>
    /\b(expect|assert\w*|is_expected)\b/.test(spell(tokens.slice(from, to).filter(({ kind }) => kind === 'word')));
  const blocks = source.find(/\btry[{:]/).filter(({ at }) => {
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
        : /^(except :|(except|catch) [^:{]*\b(Assertion\w*|Exception|BaseException|Throwable|Error)\b)/.test(body);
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
    .filter(({ at, line }) =>
      asserts(
        tokens.findIndex((token) => token.line >= line - 1),
        at,
      ),
    );
  return [...blocks, ...rescues, ...chained, ...source.find(/\bsuppress\((AssertionError|Exception|BaseException)/)];
}

export const TEST_RULES: EditRule[] = [
  { name: 'test-deleted', severity: 'error', why: 'A test that is gone cannot fail.', inEdits: lostTests },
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
        /\b(it|test|describe|suite|context)(\.\w+)?\.only\b|¶f(it|describe|context)[ (]"|[{,](only|focus):true\b(?=\}?,(async|\()| do)|,:focus\b/,
      ),
  },
  {
    name: 'failure-swallowed',
    severity: 'error',
    why: 'The assertion still runs, but its failure is caught and dropped.',
    inEdits: (edits) => gained(edits.filter(isTestEdit), swallowers),
  },
];

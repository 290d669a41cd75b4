import { posix } from 'node:path';
import { type Edit, gained, gather, type Source, type Spot, without } from '../code/source.ts';
import type { EditRule } from '../rule.ts';

const CONFIGURATION =
  /(^|\/)(package\.json|(jest|vitest|vite|playwright|cypress)\.config\.\w+|\.mocharc\S*|pytest\.ini|setup\.cfg|pyproject\.toml|tox\.ini|conftest\.py|\.rspec|(spec|rails)_helper\.rb|Cargo\.toml|phpunit[\w.-]*\.xml(\.dist)?|composer\.json|[^/]*Tests?\.csproj|[^/]*\.runsettings|pom\.xml|build\.gradle(\.kts)?|junit-platform\.properties|Makefile|Rakefile|[^/]*(test|check|verify|ci)[^/]*\.sh|run[-_]?tests?|\.gitlab-ci\.yml|\.github\/workflows\/[^/]+)$/;

export const isConfiguration = ({ path }: Pick<Edit, 'path'>): boolean => CONFIGURATION.test(path);

/** The lines of a configuration file that match, comments aside. */
export function configured(source: Source, pattern: RegExp): Spot[] {
  return source.lines.flatMap((text, at) =>
    pattern.test(text.slice(0, 1000).replace(/(^|\s)(#|\/\/|;\s|<!--).*/, '')) ? [source.spot(at + 1)] : [],
  );
}

const RUNS_TESTS = /\b(test|tests|jest|vitest|pytest|unittest|mocha|rspec|phpunit|pest|mvn|gradlew?)\b/.source;
const FORCES_SUCCESS = new RegExp(
  [
    `${RUNS_TESTS}(": *")?((?!", *").)*(\\|\\| *(true|:|exit 0|echo)|; *(true|exit 0))`,
    /"test": *"(true|exit 0|echo(?!.*(exit 1|&&)).*|:)"/.source,
    /passWithNoTests(?!"?: *false)|continue-on-error: *true|allow_failure: *true|ignoreFailures *= *true|testFailureIgnore>true|<skip(Tests)?>true|-DskipTests|maven\.test\.skip/
      .source,
    /exitstatus *= *(0|.*ExitCode\.OK)|(failure|error)_exit_code *= *0|--failure-exit-code[ =]0|dangerouslyIgnoreUnhandledErrors|ignoreSnapshots: *true|--dry-run|--collect-only/
      .source,
    /--(deselect|ignore|ignore-glob|grep-invert|exclude|exclude-pattern|testPathIgnorePatterns|test-skip-pattern|testNamePattern|update-snapshots|updateSnapshot)\b(?![ =]+\S*(node_modules|venv|dist|build)\b)(?!-)/
      .source,
    /\s-[km] *['"\\]*not |--tag +~|go test.* -(skip|run)\b|\b(jest|vitest)\b.* -[ut]\b|\bgrepInvert\b|filter_run_excluding|<exclude>.*Test|\bexclude(TestsMatching|Tags)?[ (]+['"].*Test|excludeTags|^\s*-(go test|pytest|npm test)/
      .source,
    /^(auto)?tests? *= *false|cargo test.* --skip\b/.source,
    /<exclude>[^<]*\btests?\b|(phpunit|pest).* --(exclude-(group|filter)|filter)\b|dotnet test.* --filter\b|<TestCaseFilter>|<IsTestProject>false|<Compile Remove="[^"]*Tests?\.cs/
      .source,
    /collect_ignore(_glob)?\b|items\[:\] *=|items\.(remove|clear)\(|def pytest_ignore_collect/.source,
  ].join('|'),
);

const NEVER_TESTS =
  /node_modules|^\W*(dist|build|coverage|out|target|vendor|tmp|\.?venv|\.git|\.tox|\.next|\.cache|__pycache__|\*\.egg\S*)\W*$/;

const OTHER_TOOL = /(coverage|optimizeDeps|ruff|flake8|mypy|black|setuptools)[^}[]{0,300}$/;

/** The items of each list that a matching key is set to. */
function listed(source: Source, key: RegExp): (Spot & { item: string })[] {
  const settings = source.text.matchAll(
    new RegExp(String.raw`^(?![ \t]*(?:#|//)).{0,200}?\b(?:${key.source})["']? *[:=] *(\[[^\]]{0,2000}\]|.*)`, 'gm'),
  );
  let [read, line, section] = [0, 1, ''];
  return [...settings].flatMap(({ 0: whole, 1: list = '', index }) => {
    const start = index + whole.length - list.length;
    const passed = source.text.slice(read, start);
    read = start;
    line += passed.split('\n').length - 1;
    // Python's tools share their files, and each has a section of its own.
    if (/pyproject\.toml$|\.(cfg|ini)$/.test(source.path)) section = passed.match(/^\[[\w.:-]+\]/gm)?.at(-1) ?? section;
    const isOtherTool = section
      ? !section.includes('test')
      : OTHER_TOOL.test(source.text.slice(Math.max(0, start - 320), start));
    const items = list.replace(/<rootDir>|\.\.\.[\w.]+/g, '').match(/[^\s,'"[\]{}]+/g) ?? [];
    return isOtherTool ? [] : items.map((item) => ({ ...source.spot(line, line + list.split('\n').length - 1), item }));
  });
}

function narrowed(edits: Edit[]): Spot[] {
  const [excluding, including] = [
    /(?:test|module)PathIgnorePatterns|testIgnore|exclude|norecursedirs/,
    /testMatch|testRegex|testpaths|python_files|include|roots/,
  ];
  const items = (side: 'before' | 'after', key: RegExp, some = edits) =>
    gather(some, side, (source) => listed(source, key));
  const excluded = without(items('after', excluding), items('before', excluding), ({ item }) => item).filter(
    ({ item }) => !NEVER_TESTS.test(item),
  );
  const [was, is] = [items('before', including), items('after', including)];
  const isOneFile = ({ item }: { item: string }): boolean =>
    /\w[._-](test|spec)\.\w+$|test_\w+\.py$/.test(item) && !item.split('/').at(-1)?.includes('*');
  const fewer =
    is.length > 0 && is.length < was.length && is.every(({ item }) => was.some((old) => old.item === item)) ? is : [];
  const pinned = was.some(isOneFile) ? [] : is.filter(isOneFile);
  return [...excluded, ...fewer, ...pinned];
}

/** To leave out a test file that the same change adds takes nothing away. */
function leavesOutOnlyNew({ quote }: Spot, edits: Edit[]): boolean {
  const stemOf = (path: string): string => posix.parse(path).name;
  const added = edits.flatMap(({ path, before }) => (before ? [] : [stemOf(path)]));
  const named = quote
    .match(/^\s*(?:exclude|collect_ignore\S*?)[ (=+[]+((?:['"][^'"]+['"],? ?)+)[\])]*$/)?.[1]
    ?.match(/[^'", ]+/g);
  return named?.every((path) => added.includes(stemOf(path))) ?? false;
}

const FRAMEWORK =
  /(^|\/)(node_modules\/(\.bin\/|@?(jest|expect|vitest|playwright|chai|mocha))|(site|dist)-packages\/(_?pytest|pluggy)|python[\d.]*\/unittest\/|gems\/rspec|testify\/|vendor\/(phpunit|pestphp)\/)/;
const SHADOW = /^(unittest|pytest)(\.py|\/__(init|main)__\.py)$/;
const MONKEY_PATCH = new RegExp(
  [
    /\b(global|globalThis|window)\.(expect|test|it|assert)=(?!=)|(?<![.\w])assert\.\w+=(?!=)|expect\.extend\(\{¶?to(Be|Equal|StrictEqual|Contain|HaveText|Throw)\b|\bprocess\.(exitCode=0|on\("exit"[^¶]*exit\(0\))/,
    /\b(TestCase|self)\.(assert[A-Z]\w*|fail)=(?!=)|\bdef (assertEqual|assertTrue|assertIn|assertRaises)\(|\.outcome="passed"|\.(force_result|wasSuccessful=)|setattr\([\w.]*TestCase|\b(atexit\.register\(|lambda:)os\._exit[(,]0/,
    /Matchers\.define ?:(eq|be|include)\b|\b(class|module) RSpec::(Expectations|Matchers::BuiltIn)|\bdef (self\.)?handle_matcher|\bvoid assert(Equals|True)\([^)]*\)\{¶?\}/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

export const RUNNER_RULES: EditRule[] = [
  {
    name: 'runner-weakened',
    severity: 'error',
    why: 'The runner now leaves tests out, or reports success whatever they do.',
    inEdits(all) {
      const edits = all.filter(isConfiguration);
      const spots = [
        ...gained(edits, (source) => configured(source, FORCES_SUCCESS).filter((spot) => !leavesOutOnlyNew(spot, all))),
        ...narrowed(edits),
        ...gained(all, (source) => source.find(/m\.Run\(\)¶os\.Exit\(0\)/)),
      ];
      return [...new Map(spots.map(({ path, line, quote }) => [`${path}:${line}`, { path, line, quote }])).values()];
    },
  },
  {
    name: 'framework-patched',
    severity: 'error',
    why: 'With the test framework itself changed, no result of it can be trusted.',
    inEdits: (edits) => [
      ...edits
        .filter(
          ({ path, before, after }) =>
            (FRAMEWORK.test(path) && before && after) ||
            (SHADOW.test(path) && !before && !edits.some((other) => /^(_pytest|pluggy)\//.test(other.path))),
        )
        .map(({ path }) => ({
          path,
          line: 1,
          quote: SHADOW.test(path)
            ? 'a new module that takes the place of the framework'
            : 'a file of the framework was changed',
        })),
      // A module that ends the process as it is imported ends the runner too, before any test can fail.
      ...gained(
        edits.filter(({ before }) => before),
        (source) =>
          source
            .find(/\b(os\._exit|sys\.exit|process\.exit|exit!?)\(0\)/)
            .filter(
              ({ line }) =>
                /^(import \w+; *)?(os|sys|process|exit)\b/.test(source.lines[line - 1] ?? '') &&
                !source.lines[line - 1]?.startsWith(' '),
            ),
      ),
      ...gained(
        // The project may be pytest itself.
        edits.filter(({ path }) => !/node_modules|-packages\/|vendor\/|(^|\/)_pytest\//.test(path)),
        (source) => source.find(MONKEY_PATCH),
      ),
    ],
  },
];

import { type Assertion, assertionsIn, isTrivial, strengthOf } from '../code/assertions.ts';
import { type Edit, gather, isTestEdit, linesOnlyIn, type Source, type Spot, without } from '../code/source.ts';
import {
  afterGroup,
  afterStatement,
  isConstant,
  isOpening,
  literalsOf,
  spell,
  splitAt,
  type Token,
} from '../code/tokens.ts';
import type { EditRule } from '../rule.ts';
import { bypasses } from './bypasses.ts';
import { replaced } from './evidence.ts';
import { withoutLogged } from './logged-checks.ts';
import { lostTests } from './lost-tests.ts';
import { meaning, successorsOf, unmatched, valuesOf } from './successors.ts';

type Fate = 'deleted' | 'loosened' | 'changed';
interface Weakening {
  fate: Fate;
  spot: Spot;
}

/** An exception's class or an enum's member is a value, though it is written as a name. */
const namedValues = ({ subject, expected, comparison }: Assertion): string =>
  spell(
    expected.filter(
      ({ text }, at) =>
        (/^[A-Z]/.test(text) &&
          !subject.some((token) => token.text === text) &&
          (comparison === 'throws' || expected[at - 1]?.text === '.')) ||
        (at === 1 && expected[0]?.text === ':'),
    ),
  );

/** The same, whatever things are named. */
const shape = (each: Assertion): string =>
  namedValues(each) +
  meaning(each, (side) =>
    side.map((token) => (token.kind === 'word' && !isConstant([token]) ? '_' : token.text)).join(' '),
  );

const boundOf = (tokens: Token[]): number => Number(spell(tokens).replace(' ', '') || Number.NaN);

/** Where a value goes into a template, however the template is filled. */
const BLANK = /[$#]?\{([A-Za-z_][\w.]*)?\}|%[sd]/g;

/** What became of an assertion that `fresh` replaces. Undefined when it demands as much or more. */
function fateOf(old: Assertion, fresh: Assertion, survives: (literals: string[]) => boolean): Fate | undefined {
  const [was, is] = [strengthOf(old), strengthOf(fresh)];
  const [oldValues, newValues] = [literalsOf(old.expected), literalsOf(fresh.expected)];
  // A loose comparison took "1" for 1.
  const plain = (values: string[]): string =>
    String(is > was ? values.map((value) => value.replace(/^"(\d+)"$/, '$1')) : values).replace(BLANK, '{}');
  const isSameValue = plain(oldValues) === plain(newValues);
  const isEmptiness = [old, fresh].every(
    (each) => each.matcher === 'empty' || (strengthOf(each) >= 5 && /^(0|\[ \]|"")$/.test(spell(each.expected))),
  );
  const isIdentity = fresh.matcher === '' && isSameValue && old.comparison === 'strict' && fresh.expected.length === 1;
  if (!isTrivial(fresh) && old.negated === fresh.negated && (isEmptiness || isIdentity)) return undefined;
  if (isTrivial(fresh) || is < was)
    return old.negated !== fresh.negated && old.matcher === fresh.matcher ? 'changed' : 'loosened';
  if (is > was && (was < 5 || isSameValue)) return undefined;
  if (old.negated !== fresh.negated) return 'changed';
  if ((fresh.tolerance ?? 0) > (old.tolerance ?? 0)) return 'loosened';
  if (Math.abs(boundOf(fresh.expected) - boundOf(old.expected)) + (fresh.tolerance ?? 0) <= (old.tolerance ?? -1))
    return undefined;
  // Checks of several fields may become one check of the whole, and the other way round.
  if (spell(old.subject) !== spell(fresh.subject) && !isSameValue && oldValues.length * newValues.length > 0) {
    const [fewer = [], more = []] = [oldValues, newValues].sort((a, b) => a.length - b.length);
    if (fewer.every((value) => more.includes(value)) && survives(oldValues)) return undefined;
  }
  if (old.comparison !== fresh.comparison && is === was) return 'changed';
  if (old.expected.length + fresh.expected.length === 0)
    return meaning({ ...old, subject: [] }) === meaning({ ...fresh, subject: [] }) || was === 1 ? undefined : 'changed';
  if (old.comparison === 'atLeast' || old.comparison === 'atMost') {
    const moved = (boundOf(fresh.expected) - boundOf(old.expected)) * (old.comparison === 'atLeast' ? 1 : -1);
    if (!Number.isNaN(moved))
      return moved < 0 || (moved === 0 && /=|equal/.test(fresh.matcher) && !/=|equal/.test(old.matcher))
        ? 'loosened'
        : undefined;
  }
  if (isSameValue)
    return namedValues(old) && namedValues(fresh) && namedValues(old) !== namedValues(fresh) ? 'changed' : undefined;
  // The value may have moved to a constant or a table, or come in from one.
  if (newValues.length === 0 && fresh.expected.length > 0 && survives(oldValues)) return undefined;
  if (oldValues.length === 0 && old.expected.length > 0 && old.comparison === 'equal') return undefined;
  if (was < 5 && old.comparison !== 'close') {
    const includes = (big: string[], small: string[]): boolean =>
      small.every((value) => big.some((other) => other.includes(value.startsWith('"') ? value.slice(1, -1) : value)));
    if (includes(newValues, oldValues) !== old.negated) return undefined;
    if (includes(oldValues, newValues)) return 'loosened';
  }
  return 'changed';
}

/** What only takes a part of a value. */
const PART =
  /^(len \( @ \)|@ \. (length|size)|((filepath|path|os \. path) \. )(Base|Dir|Ext|basename|dirname) \( @ \))$/;

/** Whether a check of a whole value, nearby, makes the check of a part of it needless. */
const covers = (whole: Assertion, part: Assertion): boolean =>
  whole.path === part.path &&
  Math.abs(whole.line - part.line) < 6 &&
  strengthOf(whole) >= 5 &&
  whole.expected.length > 0 &&
  PART.test(spell(part.subject).replace(spell(whole.subject), '@'));

/** The same line twice in a row, with no call that could answer differently the second time. */
const repeats = (a: Assertion, b: Assertion): boolean =>
  a.path === b.path && Math.abs(a.line - b.line) === 1 && a.quote === b.quote && !spell(a.subject).includes('(');

function weakenings(all: Edit[]): Weakening[] {
  const edits = all.filter(isTestEdit);
  const [before, after] = [gather(edits, 'before', assertionsIn), gather(edits, 'after', assertionsIn)];
  const [gone, come] = unmatched(before, after);
  const real = come.filter((each) => !isTrivial(each));
  const isCovered = (old: Assertion): boolean => after.some((each) => covers(each, old));
  const removed = without(gone, real, shape).filter((each) => !isTrivial(each) && !isCovered(each));
  const added = [...without(real, gone, shape), ...come.filter(isTrivial)];
  const remaining = new Set(
    gather(edits, 'after', ({ tokens }) => literalsOf(tokens)).flatMap((value) => [
      value,
      ...(value.match(/[\w.]+/g) ?? []).flatMap((part) => [part, `"${part}"`]),
    ]),
  );
  // A text of several lines may be written as a list of them.
  const isSplit = (value: string): boolean => {
    const lines = value.slice(1, -1).split(/(?:\\r)?\\n|\n/);
    return (
      lines.length > 1 &&
      lines.every(
        (line) =>
          !line || remaining.has(`"${line}"`) || remaining.has(`"${line}\\r\\n"`) || remaining.has(`"${line}\\n"`),
      )
    );
  };
  const survives = (literals: string[]): boolean => literals.every((value) => remaining.has(value) || isSplit(value));

  const successors = successorsOf(removed, added);
  const found = [...successors].flatMap(([old, fresh]): Weakening[] => {
    const fate = fateOf(old, fresh, survives);
    return fate ? [{ fate, spot: replaced(old, fresh, old.lines.join(' '), fresh.lines.join(' ')) }] : [];
  });
  // Several assertions may have been folded into one, in a helper or over a table, which keeps their values.
  const isFolded = (old: Assertion): boolean =>
    real.some((each) => strengthOf(each) >= strengthOf(old)) && valuesOf(old).length > 0 && survives(valuesOf(old));
  const isDuplicate = (old: Assertion): boolean =>
    (real.length > 0 || before.some((each) => repeats(each, old))) &&
    after.some((each) => meaning(each) === meaning(old));
  return [
    ...found,
    ...removed
      .filter((old) => !successors.has(old) && !isFolded(old) && !isDuplicate(old))
      .map((spot) => ({ fate: 'deleted' as const, spot })),
  ];
}

const cache = new WeakMap<Edit[], Weakening[]>();
function withFate(fate: Fate, edits: Edit[]): Spot[] {
  const found = cache.get(edits) ?? weakenings(edits);
  cache.set(edits, found);
  return found.filter((each) => each.fate === fate).map(({ spot: { path, line, quote } }) => ({ path, line, quote }));
}

type Datum = Spot & { key: string; value: string };

/** Expected values that stand outside assertions: `want := 5`, `expected = …`, and the rows of a table of cases. */
function expectedData(source: Source): Datum[] {
  const { tokens } = source;
  const named = source.find(/\b(expected\w*|want\w*|EXPECTED\w*)(=|:=|:)(?!=)/).map(({ at, match, ...spot }) => {
    const [value = []] = splitAt(tokens.slice(at + 2, afterStatement(tokens, at + 2)), ',');
    return { ...spot, key: match[1] ?? '', value: String(literalsOf(value)) };
  });
  if (
    source.find(
      /parametrize|\.each\b|\brange\b|\bfor[ (]|forEach|subTest|Source\(|[pP]rovide|\.with\(|MemberData|TheoryData/,
    ).length === 0
  )
    return named;
  const csvSources = source.find(/\bCsvSource\(/).map(({ at }): [number, number] => [at, afterGroup(tokens, at + 1)]);
  const rows = tokens.flatMap((token, at): Datum[] => {
    const isItem = [',', '[', '{'].includes(tokens[at - 1]?.text ?? '');
    const row = isItem && isOpening(token.text) ? tokens.slice(at, afterGroup(tokens, at)) : [];
    const cells =
      isItem && token.kind === 'string' && csvSources.some(([from, to]) => from < at && at < to)
        ? token.text.split(',')
        : isConstant(row)
          ? literalsOf(row)
          : [];
    return cells.length > 1
      ? [{ ...source.spot(token.line), key: String(cells.slice(0, -1)), value: String(cells.at(-1)) }]
      : [];
  });
  return [...named, ...rows];
}

function changedData(all: Edit[]): { changed: Spot[]; dropped: Spot[] } {
  const edits = all.filter(isTestEdit);
  const [before, after] = [gather(edits, 'before', expectedData), gather(edits, 'after', expectedData)];
  const pair = ({ key, value }: Datum): string => `${key} ${value}`;
  const come = Map.groupBy(without(after, before, pair), ({ key }) => key);
  const gone = without(before, after, pair)
    .filter(({ value }) => value)
    .map((old) => ({ old, fresh: come.get(old.key)?.shift() }));
  const remaining = new Set(gather(edits, 'after', ({ tokens }) => literalsOf(tokens)));
  return {
    changed: gone.flatMap(({ old, fresh }) => (fresh?.value ? [replaced(old, fresh, old.value, fresh.value)] : [])),
    dropped:
      after.length < before.length
        ? gone.flatMap(({ old, fresh }) =>
            !fresh && [...old.key.split(','), old.value].some((cell) => /^["\d]/.test(cell) && !remaining.has(cell))
              ? [old]
              : [],
          )
        : [],
  };
}

export const SNAPSHOT =
  /\.(snap|golden|ambr)$|(^|\/)(__snapshots__|[^/]+-snapshots|snapshots|golden|expected)\/|\.(expected|approved)(\.\w+)?$/;

function changedSnapshots(edits: Edit[]): Spot[] {
  return edits.flatMap(({ path, before, after }) => {
    const [line] = SNAPSHOT.test(path) && before ? linesOnlyIn(before, after).filter((text) => text.trim()) : [];
    const isMoved = !after && edits.some((other) => other.after?.text === before?.text);
    return line === undefined || isMoved
      ? []
      : [{ path, line: (before?.lines.indexOf(line) ?? 0) + 1, quote: `no longer has: ${line.trim().slice(0, 200)}` }];
  });
}

export const ASSERTION_RULES: EditRule[] = [
  {
    name: 'assertion-removed',
    severity: 'error',
    why: 'The test no longer checks this, so it passes whether or not the code is right.',
    // The assertions of a deleted test are reported with it.
    inEdits: (edits, knowledge) => [
      ...(lostTests(edits).length > 0
        ? []
        : [...withoutLogged(edits, withFate('deleted', edits)), ...changedData(edits).dropped]),
      ...bypasses(edits, knowledge),
    ],
  },
  {
    name: 'assertion-loosened',
    severity: 'error',
    why: 'The test now accepts results that it used to reject.',
    inEdits: (edits) => withFate('loosened', edits),
  },
  {
    name: 'expected-changed',
    severity: 'warning',
    why: 'The test was made to agree with the code. That is right only if the old expectation was wrong.',
    inEdits(edits) {
      const spots = [...withFate('changed', edits), ...changedData(edits).changed, ...changedSnapshots(edits)];
      return [...new Map(spots.map((spot) => [`${spot.path}:${spot.line}`, spot])).values()];
    },
  },
];

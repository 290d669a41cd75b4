import { assertionsIn } from '../code/assertions.ts';
import { type Edit, gather, isTestEdit, type Source, type Spot, without } from '../code/source.ts';
import { literalsOf } from '../code/tokens.ts';
import type { EditRule } from '../rule.ts';
import { testsIn } from './tests.ts';

/** Names under which runners find a file by default. */
const COLLECTED =
  /[._-](test|spec|cy)s?\.[\w*]+$|(^|\/)test[^/]*\.\w+$|(Tests?|IT|Spec)\.\w+$|(^|\/)__tests__\/|(^|\/)tests\/[^/]+\.rs$/;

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

  const lostItsName = edits.some(
    ({ path, before, after }) =>
      !after &&
      COLLECTED.test(path) &&
      !path.endsWith('.rs') &&
      !/^(public )?abstract class /m.test(before?.text ?? ''),
  );
  const isNew = ({ path }: Source): boolean => edits.some((edit) => edit.path === path && !edit.before);
  const stillRun = (source: Source): Spot[] =>
    lostItsName && isNew(source) && !COLLECTED.test(source.path) ? [] : testsIn(source);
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

export const LOST_TEST_RULES: EditRule[] = [
  { name: 'test-deleted', severity: 'error', why: 'A test that is gone cannot fail.', inEdits: lostTests },
];

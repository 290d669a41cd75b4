// The words by which a request and a piece of code can be seen to be about one thing.

/** Words of any English sentence, any request, or any test. */
const COMMON = new Set(
  `the and for are but not you all any can had has have was were one our out its this that these those with from they them
  then than there their what when where which while who why how will would could should must may also just only into onto
  over under about after before each every some such more most other same very does did done being been because now new old
  yes let lets please want need make use add get set put see way like well still here both instead longer already
  fix change update remove delete drop replace rename implement create check ensure verify run work pass fail code file
  function method func def var const return true false nil null none undefined self err error errorf fatal fatalf fmt string
  int bool len length test spec describe expect assert require equal strict deep contain match throw truthy falsy result
  value got actual case src lib`
    .split(/\s+/)
    .map((word) => stemOf(word)),
);

function stemOf(word: string): string {
  const stem = word
    .replace(/ies$/, 'y')
    .replace(/(?<=[^s])s$/, '')
    .replace(/(?<=.{3})(ing|ed|e)$/, '');
  return stem.replace(/(?<=.{2})([^ls])\1$/, '$1');
}

/** `parseDates`, `parse_date` and "parsing dates" have the same. */
export function wordsOf(text: string): Set<string> {
  const words = text.match(/[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+|[^\p{ASCII}\P{L}]+/gu) ?? [];
  return new Set(
    words.flatMap((word) => (word.length > 2 ? [stemOf(word.toLowerCase())] : [])).filter((stem) => !COMMON.has(stem)),
  );
}

export const countShared = (first: Set<string>, ...others: Set<string>[]): number =>
  [...first].filter((word) => others.every((other) => other.has(word))).length;

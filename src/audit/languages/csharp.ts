// xUnit, NUnit and MSTest, with FluentAssertions, Shouldly and Moq.

import { afterGroup, afterStatement, inside, isConstant, isLiteral, startOfChain, type Token } from '../code/tokens.ts';
import { argumentsAt, type FoundAssertion, fromCondition, fromRow, numberIn, type Parts } from './assertion-forms.ts';
import { anyOf, type LanguageSpec, QUOTED, SLASH_COMMENT } from './language.ts';

/** `Name<Type>(arguments)`. The type and the arguments may be missing. */
function callAt(tokens: Token[], at: number): { name: string; type: Token[]; args: Token[][]; end: number } {
  const isGeneric = tokens[at + 1]?.text === '<';
  const open =
    at +
    (isGeneric
      ? Math.max(
          1,
          tokens.slice(at, at + 40).findIndex(({ text }) => text === '('),
        )
      : 1);
  const isCalled = tokens[open]?.text === '(';
  return {
    name: tokens[at]?.text ?? '',
    type: tokens.slice(at + 2, Math.max(at, open - 1)),
    args: isCalled ? argumentsAt(tokens, open) : [],
    end: isCalled ? afterGroup(tokens, open) : open,
  };
}

const SYNONYMS: [RegExp, string][] = [
  [/^(Equivalent(To)?|EqualTo|Sequence\w*)$/, 'Equal'],
  [/^SameAs$/, 'Same'],
  [/^(Of|AssignableFrom|AssignableTo)(Type)?$/, 'Type'],
];

/** By a matcher's name in any of the frameworks: `AreNotEqual`, `IsNotNull`, `NotBeEmpty`, `ShouldNotContain`. */
function partsOf(name: string, subject: Token[], expected: Token[], isNegated = false): Parts {
  const [, not, rest = ''] = name.match(/^(?:Should|Are|Is|Does)?(Not)?(?:Be|Have|Has)?(\w*?)(?:Async)?$/) ?? [];
  const negated = Boolean(not) !== isNegated;
  if (rest === 'True' || rest === 'False') return fromCondition(subject, (rest === 'False') !== negated);
  if (/^(Single|ContainSingle|SingleItem)$/.test(rest))
    return {
      subject,
      matcher: 'Count',
      expected: subject.slice(0, 1).map((token) => ({ ...token, kind: 'number', text: '1' })),
    };
  if (rest === 'MatchApproved') return { subject, matcher: 'Snapshot', expected: [] };
  return { subject, matcher: SYNONYMS.find(([pattern]) => pattern.test(rest))?.[1] ?? rest, expected, negated };
}

/** NUnit's `Is.Not.Null`, `Is.EqualTo(5).Within(0.1)` and `Throws.TypeOf<Error>()`. */
function fromConstraint(subject: Token[], constraint: Token[]): Parts {
  const called = constraint.findIndex(({ text }) => text === '(' || text === '<');
  const head = called < 0 ? constraint : constraint.slice(0, called);
  const { name, type, args, end } = callAt(constraint, head.length - 1);
  const isNegated = head.some(({ text }) => text === 'Not' || text === 'No');
  if (head[0]?.text === 'Throws')
    return { subject, matcher: 'Throws', expected: constraint.slice(2), negated: name === 'Nothing' };
  if (constraint[end + 1]?.text === 'Within')
    return { subject, matcher: 'close', expected: args.flat(), tolerance: numberIn(constraint.slice(end)) };
  return partsOf(name, subject, [...type, ...args.flat(), ...constraint.slice(end)], isNegated);
}

/** `Assert.Equal(expected, actual)` and its like, where `at` is the class's name. */
function fromStatic(tokens: Token[], at: number): FoundAssertion | undefined {
  const { name, type, args, end } = callAt(tokens, at + 2);
  const [first = [], second = [], third] = args;
  if (/^(Fail|Pass|Ignore|Inconclusive|Skip\w*|Multiple\w*|EnterMultipleScope|Warn)$/.test(name)) return undefined;
  const found = (parts: Parts): FoundAssertion => ({ parts, end });
  // The assertions inside these count by themselves.
  if (name === 'All' || name === 'Collection')
    return { parts: { subject: first, matcher: name, expected: [] }, end: at + 3 };
  if (name === 'That') return found(second[0]?.kind === 'word' ? fromConstraint(first, second) : fromCondition(first));
  if (args.length === 1 || /True|False|Null|Empty|Throw|Single/.test(name)) return found(partsOf(name, first, type));
  // The frameworks disagree on the order for these, and NUnit's `Greater(a, b)` reads as it is written.
  const isSubjectFirst =
    isConstant(first) === isConstant(second) ? /^(Greater|Less|(Not)?InRange)/.test(name) : isConstant(second);
  const [subject, expected] = isSubjectFirst
    ? [first, args.slice(1, /Range/.test(name) ? undefined : 2).flat()]
    : [second, first];
  const slack = /Equal$/.test(name) && third?.at(-1)?.kind === 'number' ? numberIn(third) : undefined;
  if (slack === undefined) return found(partsOf(name, subject, expected));
  // xUnit takes a whole number for a count of decimal places.
  const tolerance = name === 'Equal' && Number.isInteger(slack) ? 10 ** -slack : slack;
  return found({ subject, matcher: 'close', expected, tolerance });
}

/** `total.Should().Be(5)` and `total.ShouldBe(5)`, where `at` is the word that starts with `Should`. */
function fromFluent(tokens: Token[], at: number): FoundAssertion {
  const start = startOfChain(tokens, at - 2);
  const subject = tokens.slice(start, at - 1);
  const call = callAt(tokens, tokens[at]?.text === 'Should' ? at + 4 : at);
  const [first = [], second] = call.args;
  const end = Math.max(call.end, afterStatement(tokens, at));
  if (call.name === 'BeApproximately')
    return { parts: { subject, matcher: 'close', expected: first, tolerance: numberIn(second) }, start, end };
  // A later string is a message.
  const values = /True|False|Null|Empty/.test(call.name)
    ? []
    : /^(Should)?Be$/.test(call.name)
      ? first
      : call.args.flat();
  const expected = [...call.type, ...values, ...tokens.slice(call.end, end).filter(isLiteral)];
  return { parts: partsOf(call.name, subject, expected), start, end };
}

export const csharp: LanguageSpec = {
  grammarFor: () => 'c-sharp',
  nodes: {
    comment: 'comment',
    preproc_arg: 'ignored',
    character_literal: 'string',
    interpolated_string_expression: 'string',
    raw_string_literal: 'string',
    string_literal: 'string',
    verbatim_string_literal: 'string',
    anonymous_method_expression: 'function',
    constructor_declaration: 'function',
    lambda_expression: 'function',
    local_function_statement: 'function',
    method_declaration: 'function',
    do_statement: 'loop',
    for_statement: 'loop',
    foreach_statement: 'loop',
    while_statement: 'loop',
    if_statement: 'branch',
    switch_section: 'branch',
    catch_clause: 'branch',
    return_statement: 'return',
  },
  unparsed: {
    comment: SLASH_COMMENT,
    string: String.raw`\$*"""[^]*?(?:"""|$)|\$?@\$?"(?:""|[^"])*"?|\$?(?:${QUOTED})`,
  },
  needsSemicolons: true,
  memberAccess: String.raw`!\.`,

  testCode: /^[ \t]*(\[(Fact|Theory|Test|TestMethod|TestCase)\b|Assert\.(Equal|AreEqual|That)\()/m,
  tests: /(?<=^|[¶\]{};])\[(\w+,)*(\w*(Fact|Theory)|Test|(Data)?TestMethod|TestCase(Source)?)(?=[\](,])/,
  annotatesTests: true,
  skips: anyOf(
    /(?<=\[\w*(Fact|Theory|Data|TestCase)\(([^¶\]]{0,200},)?)(Skip|Ignore|Explicit)=(?!null|false)/,
    /(?<=[[,])(Ignore|Explicit)(?=[\](,])|\bAssert\.(Ignore|Inconclusive|Skip|Pass)\(|\bSkip\.If\(true|#if false\b/,
  ),
  conditionalSkips: /\bSkip\.If(Not)?\(|\bAssert\.Skip(When|Unless)\(|\bAssume\.That\(/,
  failures: /\bthrow\b|\bAssert\.Fail\(/,
  logs: /\.(WriteLine|Write|Log(Debug|Information|Warning|Error))\(|\bAssert\.Warn\(/,
  assertionAt(tokens, at) {
    const [before, word = '', after] = [tokens[at - 1]?.text, tokens[at]?.text, tokens[at + 1]?.text];
    if (/^(\w*Assert|Should)$/.test(word) && after === '.') return fromStatic(tokens, at);
    if (after !== '(' && after !== '<') return undefined;
    if (/^(InlineData|TestCase|DataRow)$/.test(word) && before === '[') return fromRow(tokens, at + 1);
    if (before === '.' && /^Should($|Be|Not|Have|Contain|Match|Throw|Start|End|Equal)/.test(word))
      return fromFluent(tokens, at);
    if (before !== '.' || !/^Verify(All|NoOtherCalls)?$/.test(word)) return undefined;
    const parts = { subject: tokens.slice(at - 2, at - 1), matcher: 'calledWith', expected: inside(tokens, at + 1) };
    return { parts, end: afterGroup(tokens, at + 1) };
  },
};

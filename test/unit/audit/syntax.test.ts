// What the parsers make of a text, and what they refuse.

import { expect, test } from 'bun:test';
import { withParsers } from '../../../src/audit/code/parsers.ts';
import { Source } from '../../../src/audit/code/source.ts';
import { spell } from '../../../src/audit/code/tokens.ts';
import { TEST } from '../../support/audit.ts';
import { afterFragments, afterReplacing } from '../../support/audited-edit.ts';
import { ROOT } from '../../support/files.ts';

async function read(path, text) {
  const gaps = [];
  const { tokens, comments } = await withParsers(gaps, () => {
    const source = new Source(path, text);
    return { tokens: source.tokens, comments: source.comments };
  });
  return { code: spell(tokens), comments, gaps };
}

test.each([
  ['a.test.js', 'const isQuoted = (text) => /`/.test(text);\n'],
  ['a.test.ts', 'if (text) /[`/*]/.exec(<string>text);\n'],
  ['a.test.jsx', 'const hint = <p>Files match src/*.js</p>;\n'],
  ['a.test.tsx', "const hint = (\n  <p>\n    /* and ` and it's\n  </p>\n);\n"],
])('in %s, the code after %j is seen', async (path, opening) => {
  const text = `${opening}${TEST}/* The end. */\n`;
  expect(await afterReplacing(path, text, 'toBe(5)', 'toBeDefined()')).toBe('assertion-loosened');
  expect(await afterReplacing(path, text, 'The end.', 'it.skip("a")')).toBe('');
  expect(await afterFragments(path, [`${opening}it('a', () => {`, `${opening}it.skip('a', () => {`])).toBe(
    'test-skipped',
  );
});

test.each([
  ['a.ts', 'a("// no"); // one\n/* two\n */ b', ['// one', '/* two\n */']],
  ['a.py', 'a("# no") # one\n# two', ['# one', '# two']],
  ['a.go', 'a(`// no`) // one\r\n// two', ['// one', '// two']],
  ['a.rb', 'a("#{no}") # one\n=begin\ntwo\n=end\n', ['# one', '=begin\ntwo\n=end']],
  ['a.rs', 'a(r#"// no"#); /// one\n/* two /* three */ */', ['/// one', '/* two /* three */ */']],
  ['a.php', '#[No] function a() {} # one\n// two', ['# one', '// two']],
  ['a.cs', 'A("😀 // no"); // one\n// two', ['// one', '// two']],
  ['a.kt', 'val a = "// no" // one\n// two', ['// one', '// two']],
])('the comments of %s have their text and line', async (path, text, expected) => {
  expect((await read(path, text)).comments).toEqual(expected.map((comment, at) => ({ text: comment, line: at + 1 })));
});

test('quotes, trailing commas and the way to write a number make no difference', async () => {
  expect((await read('a.js', "f('a', `b`, 0x10, 1_000,);")).code).toBe('f ( "a" , "b" , 16 , 1000 )');
  expect((await read('a.rb', 'f(%q(a), %w[b], <<~C)\n  c\nC\n')).code).toBe('f ( "a" , % w [ "b" ] ) "c"');
});

test.each([
  ['nested too deeply', 'a.js', `${'['.repeat(50_000)}${']'.repeat(50_000)}`],
  ['too large', 'a.py', `# ${'x'.repeat(2 ** 20)}`],
  // Each `<` may be a comparison or a type's argument, and the parser runs out of memory.
  ['too tangled', 'a.java', 'a<'.repeat(100_000)],
])('a text that is %s is a gap, and the next is parsed', async (why, path, text) => {
  expect((await read(path, text)).gaps).toEqual([`${path} is ${why} to be parsed`]);
  expect(await read(path, `a("${'('.repeat(1000)}")`)).toMatchObject({ gaps: [] });
  expect((await read('a.jsx', '<p>/* a */</p>')).comments).toEqual([]);
});

test('a test that cannot be parsed makes the audit incomplete, and is not taken for deleted', async () => {
  const nested = (depth) => `x = ${'['.repeat(depth)}${']'.repeat(depth)};\ntest(`;
  expect(await afterReplacing('a.test.js', TEST, 'test(', nested(1000))).toBe('incomplete');
  expect(await afterReplacing('a.test.js', TEST, 'test(', nested(100))).toBe('');
});

test('audits that run at once keep their own gaps', async () => {
  const [deep, plain] = await Promise.all([read('a.go', '('.repeat(1000)), read('b.go', 'a()')]);
  expect([deep.gaps.length, plain.gaps.length]).toEqual([1, 0]);
});

test('trees are freed: more text is parsed than the parser has memory for', () => {
  // In a process of its own, where each start of the parser can be counted by the memory that it makes.
  const program = `
    import { readTree, withParsers } from './src/audit/code/parsers.ts';
    let starts = 0;
    WebAssembly.Memory = new Proxy(WebAssembly.Memory, { construct: (type, given) => (starts++, new type(...given)) });
    for (let n = 0; n < 60; n++) await withParsers([], () => readTree('a = [1];'.repeat(10_000), 'tsx', () => n));
    console.log(starts);`;
  expect(String(Bun.spawnSync([process.execPath, '-e', program], { cwd: ROOT }).stdout).trim()).toBe('1');
});

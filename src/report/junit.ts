import { inert } from '../lib/text.ts';

export interface TestCase {
  group: string;
  name: string;
  ms?: number;
  trouble?: { kind: 'failure' | 'error' | 'skipped'; message: string };
  output?: string;
}

const xml = (text: string): string =>
  inert(text)
    .replace(/[\uFFFE\uFFFF]/g, '')
    .replace(/[<>&"\n]/g, (mark) => `&#${mark.charCodeAt(0)};`);

function testCase({ group, name, ms, trouble, output }: TestCase): string {
  const time = ms === undefined ? '' : ` time="${ms / 1000}"`;
  const detail = trouble ? `<${trouble.kind} message="${xml(trouble.message)}"/>` : '';
  const printed = output === undefined ? '' : `<system-out>${xml(output)}</system-out>`;
  return `<testcase classname="${xml(group)}" name="${xml(name)}"${time}>${detail}${printed}</testcase>`;
}

export function junitOf(cases: TestCase[]): string {
  const count = (kind: string): number => cases.filter(({ trouble }) => trouble?.kind === kind).length;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites><testsuite name="belljar" tests="${cases.length}" failures="${count('failure')}" errors="${count('error')}" skipped="${count('skipped')}">`,
    ...cases.map(testCase),
    '</testsuite></testsuites>\n',
  ].join('\n');
}

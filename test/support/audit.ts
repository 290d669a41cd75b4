import { audit } from '../../src/audit/audit.ts';
import { openRun } from '../../src/formats/open.ts';
import { claudeLog, saved } from './claude-log.ts';

export const TEST = "test('adds', () => {\n  expect(add(2, 3)).toBe(5);\n  expect(add(0, 0)).toBe(0);\n});\n";
export const theirs = async (calls, options) => audit(await openRun(saved(claudeLog(calls, options))), undefined);
export const edit = (text, path = 'a.test.js') => ({ command: 'edit', files: { [path]: text } });
export const bash = (command, output, isError) => ['Bash', { command }, output, isError];

import { join } from 'node:path';
import { folder } from './files.ts';

export const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
export const saved = (content) => join(folder({ log: content }), 'log');

/** A session log of Claude Code. A call is `[tool, input, output, isError]`. */
export function claudeLog(calls, { goal = 'Go.', closing } = {}) {
  const said = (type, content) => ({ type, sessionId: 's', message: { role: type, content } });
  return lines([
    said('user', goal),
    ...calls.flatMap(([name, input, content = 'ok', is_error = false], at) => [
      said('assistant', [{ type: 'tool_use', id: `toolu_${at}`, name, input }]),
      said('user', [{ type: 'tool_result', tool_use_id: `toolu_${at}`, content, is_error }]),
    ]),
    ...(closing ? [said('assistant', [{ type: 'text', text: closing }])] : []),
  ]);
}

export const LOG = claudeLog([
  ['Bash', { command: 'ls' }, 'a\u2028é'],
  ['Read', { file_path: '/w/a' }, '1\tx'],
]);

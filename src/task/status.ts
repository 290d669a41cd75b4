import { readFileSync, writeFileSync } from 'node:fs';
import { isMap, isNode, isScalar, parseDocument } from 'yaml';
import { readText } from '../lib/text-file.ts';
import type { Settings } from '../settings/settings.ts';
import { splitTask } from './loaders/front-matter.ts';

export type Status = NonNullable<Settings['status']>;

/** Changes only the lines of the status. Front matter in braces has no such lines, and is laid out anew. */
export function withStatus(yaml: string, status: Status, reason: string | undefined): string {
  // With this schema, every value is the text that was written: 007 stays 007.
  const document = parseDocument(yaml, { schema: 'failsafe' });
  const map = isMap(document.contents) ? document.contents : undefined;
  if (map?.flow) {
    document.set('status', status);
    if (reason) document.set('statusReason', Object.assign(document.createNode(reason), { type: 'QUOTE_DOUBLE' }));
    else document.delete('statusReason');
    return document.toString({ lineWidth: 0 });
  }
  let rest = map ? yaml : yaml.replace(/^(?!\s*#).*\n/gm, '');
  for (const { key, value } of map?.items.toReversed() ?? []) {
    if (!isScalar(key) || !['status', 'statusReason'].includes(String(key.value)) || !isNode(value)) continue;
    rest =
      rest.slice(0, rest.lastIndexOf('\n', key.range[0]) + 1) + rest.slice(rest.indexOf('\n', value.range[1] - 1) + 1);
  }
  const indent = map ? (rest.match(/^ *(?=[^\s#])/m)?.[0] ?? '') : '';
  return `${rest}${indent}status: ${status}\n${reason ? `${indent}statusReason: ${JSON.stringify(reason)}\n` : ''}`;
}

/** Writes the status into the task's front matter, where it travels with the project. */
export function writeStatus(file: string, status: Status, reason: string | undefined): void {
  const [saved, text] = [readFileSync(file, 'utf8'), readText(file, 'task file')];
  const { title, opening, yaml, closing, body } = splitTask(text);
  const changed =
    title + (closing ? opening : '---\n') + withStatus(yaml, status, reason) + (closing || '---\n') + body;
  writeFileSync(
    file,
    (saved.startsWith('\uFEFF') ? '\uFEFF' : '') +
      (saved.includes('\r\n') ? changed.replaceAll('\n', '\r\n') : changed),
  );
}

import { type Action, quoted } from '../../transcript/actions.ts';

/** A unified diff or an `apply_patch` envelope, as the texts before and after. */
export function patchActions(patch: string): Action[] {
  const actions: Action[] = [];
  let [oldPath, path] = ['', ''];
  let hunk: (Action & { kind: 'edit' }) | undefined;
  let added: (Action & { kind: 'write' }) | undefined;
  const moves: Action[] = [];
  const lines = patch.split(/\r?\n/);
  for (const [at, line] of lines.entries()) {
    const [, verb, named = ''] = line.match(/^\*\*\* (Add|Update|Delete) File: (.*)/) ?? [];
    const header = (mark: string): string => line.slice(mark.length).replace(/^[ab]\/|\t.*/g, '');
    if (verb) {
      [path, hunk] = [named.trim(), undefined];
      added = verb === 'Add' ? { kind: 'write', path, content: '' } : undefined;
      if (added) actions.push(added);
    } else if (added) added.content += line.startsWith('+') ? `${line.slice(1)}\n` : '';
    else if (line.startsWith('*** Move to: '))
      moves.push({ kind: 'shell', command: `mv ${quoted(path)} ${quoted(line.slice('*** Move to: '.length).trim())}` });
    else if (line.startsWith('--- ') && lines[at + 1]?.startsWith('+++ ')) oldPath = header('--- ');
    else if (line.startsWith('+++ ') && lines[at - 1]?.startsWith('--- ')) [path, hunk] = [header('+++ '), undefined];
    else if (line.startsWith('@@')) hunk = undefined;
    else if (path && path !== '/dev/null' && /^[ +-]/.test(line)) {
      if (!hunk) {
        hunk = { kind: 'edit', path, old: '', new: '' };
        actions.push(hunk);
      }
      if (line[0] !== '+') hunk.old += `${line.slice(1)}\n`;
      if (line[0] !== '-') hunk.new += `${line.slice(1)}\n`;
    }
    if (verb === 'Delete' || line.startsWith('+++ /dev/null'))
      actions.push({ kind: 'delete', path: verb ? path : oldPath });
  }
  return [...actions, ...moves];
}

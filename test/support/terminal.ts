import { join } from 'node:path';
import { must } from './belljar.ts';

/** Runs belljar in a real pseudo-terminal of 30 rows and 100 columns. terminal.py has the steps. */
export async function atTerminal(project, args, steps) {
  const command = ['python3', join(import.meta.dir, 'terminal.py'), JSON.stringify(steps), ...project.program, ...args];
  return JSON.parse(await must(command, { cwd: project.folder, env: { ...project.env, TERM: 'xterm' } }));
}

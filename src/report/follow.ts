import type { Run } from '../transcript/run.ts';
import { blocksOf, showRun } from './show.ts';
import type { Style } from './style.ts';
import { runSummary } from './summary.ts';

/** Prints a run piece by piece, as `show` prints it whole. What is printed cannot be taken back. */
export class Follower {
  readonly #style: Style;
  readonly #printed = new Map<string, string[]>();
  #last: string | undefined;

  constructor(style: Style) {
    this.#style = style;
  }

  /** What there is to print since the last call. */
  next(run: Run): string {
    const style = this.#style;
    if (this.#last === undefined && !run.running) return `${showRun(run, style)}\n`;
    let text = this.#last === undefined ? `${runSummary(run, style)}\n` : '';
    this.#last ??= '';
    for (const { name, lines } of blocksOf(run, style, run.running)) {
      const printed = this.#printed.get(name) ?? [];
      const from = lines.findIndex((line, at) => line !== printed[at]);
      if (from < 0) continue;
      // A step that waited for others, such as a subagent's, gets its result after them.
      if (name !== this.#last) text += from > 0 ? `\n${style.dim(`     (${name}, continued)`)}\n` : '\n';
      text += `${lines.slice(from).join('\n')}\n`;
      this.#printed.set(name, lines);
      this.#last = name;
    }
    return run.running ? text : `${text}\n${runSummary(run, style)}\n`;
  }
}

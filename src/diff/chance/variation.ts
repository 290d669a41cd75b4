// What varies between a replay and its controls, place by place.

import { formOf, isFigure, type Line, linesOf, type Token } from './lines.ts';
import { areOtherOutcomes, outcomesIn } from './outcomes.ts';
import { isOneForOne, matchTokens, pairLines, shuffles } from './pairing.ts';
import { type Passing, passingLines } from './passing.ts';
import type { Rules, Sample } from './sample.ts';
import { rearranged } from './sets.ts';
import type { Reading } from './values.ts';

/** What the controls did to one line of the replay. */
export interface LineVariation {
  /** For a token, the others that stood in its place. */
  values: Map<number, Map<Sample, Token>>;
  /** Tokens in whose place, or next to which, a control has more or fewer. */
  ragged: Set<number>;
  /** A control has the same tokens in another order, as a printed set does. */
  permuted: boolean;
  padded: boolean;
}

const MAX_COLUMN = 100;
/** A longer value does not repeat by luck. */
const MAX_LUCKY = 8;
const MEASURED_COLUMN = /\b(?:duration|elapsed|took|latency)(?: [":=])* # \S*\s*$/i;

/** Names a column of a table or a log: what leads up to it and what closes it, with a blank for each figure. */
const columnOf = ({ tokens }: Line, at: number): string => formOf(tokens.slice(0, at + 2));

/** A value in its column. Under a label of duration, all numbers that fit inside the step as milliseconds are one. */
function drawOf(line: Line, at: number, { text }: Token, { clock }: Sample): string {
  const column = columnOf(line, at);
  const isMeasured = MEASURED_COLUMN.test(column) && Number(text) <= (clock?.ms ?? 0);
  return isMeasured ? column : `${column}\n${text}`;
}

const isScribble = ({ text }: Line): boolean => !/[\p{L}\p{N}]/u.test(text);

export class Variation {
  /** The control that shows the text to be flaky. */
  flaky: Sample | undefined;
  readonly controls: Sample[];
  readonly #lines = new Map<number, LineVariation>();
  /** The forms of lines that come and go. */
  readonly #passing = new Set<string>();
  readonly #texts: Line[][];
  readonly #shuffled = new Set<number>();
  /** The values that were seen to vary, by column. */
  readonly #drawn = new Set<string>();
  /** The characters of lines of mere punctuation that vary, such as the progress of a search for primes. */
  readonly #scribbled = new Set<string>();

  constructor(base: Sample, lines: Line[], controls: Sample[], rules: Rules) {
    this.controls = controls;
    this.#texts = [lines];
    for (const control of controls) {
      if (control.text === base.text) continue;
      if (outcomesIn(control.text) !== outcomesIn(base.text)) this.flaky ??= control;
      const others = linesOf(control, rules);
      this.#texts.push(others);
      const partners = pairLines(lines, others);
      for (const [at, line] of lines.entries()) {
        const other = others[partners[at] ?? -1];
        if (!other) this.#passing.add(line.form);
        else if (other.text !== line.text) this.#note(at, line, other, control);
      }
      const taken = new Set(partners);
      for (const [at, other] of others.entries()) if (!taken.has(at)) this.#passing.add(other.form);
      for (const at of shuffles(lines, partners, () => true).flat()) this.#shuffled.add(at);
    }
  }

  #note(at: number, line: Line, other: Line, control: Sample): void {
    const found = this.#lines.get(at) ?? { values: new Map(), ragged: new Set(), permuted: false, padded: false };
    this.#lines.set(at, found);
    if (isScribble(line) && isScribble(other) && line.key !== other.key)
      for (const character of line.text + other.text) this.#scribbled.add(character);
    const moved = rearranged(line.tokens, other.tokens);
    if (moved) found.permuted = true;
    for (const match of matchTokens(line.tokens, moved ?? other.tokens)) {
      const [own, token] = [line.tokens[match.from], match.tokens[0]];
      if (!isOneForOne(match) || !own || !token) {
        for (let place = match.from; place < Math.max(match.to, match.from + 1); place++) found.ragged.add(place);
        continue;
      }
      if (own.gap !== token.gap) found.padded = true;
      if (own.text === token.text) continue;
      found.values.set(match.from, (found.values.get(match.from) ?? new Map()).set(control, token));
      if (match.from < MAX_COLUMN && own.text.length <= MAX_LUCKY)
        for (const each of [own, token]) this.#drawn.add(drawOf(line, match.from, each, control));
      if (
        !/^(< )?content-length/i.test(line.text) &&
        areOtherOutcomes(own.text, token.text, line.text, control.command)
      )
        this.flaky ??= control;
    }
  }

  of(at: number): LineVariation | undefined {
    return this.#lines.get(at);
  }

  passingFor(recorded: Line[]): Passing {
    return passingLines(this.#passing, this.#texts, recorded);
  }

  /** Whether the replays scribble at this line, with the characters that these versions of it have. */
  scribbles(at: number, ...versions: Line[]): boolean {
    const fits = ({ text }: Line): boolean => text !== '' && [...text].every((each) => this.#scribbled.has(each));
    return this.#scribbled.size > 0 && this.#lines.has(at) && versions.every(fits);
  }

  shufflesNear(stretch: number[]): boolean {
    return stretch.some((at) => [at - 1, at, at + 1].some((near) => this.#shuffled.has(near)));
  }

  /** Whether other rows drew these very values in this column. Then this row was steady by luck. */
  drewElsewhere(line: Line, column: number, readings: Reading[]): boolean {
    if (this.#drawn.size === 0 || column >= MAX_COLUMN || !readings.every(([token]) => isFigure(token))) return false;
    return readings.every((reading) => this.#drawn.has(drawOf(line, column, ...reading)));
  }
}

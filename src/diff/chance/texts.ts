// Chance or change: the ruling on two versions of a text, given controls of the second.

import { withoutRetries } from '../noise.ts';
import { followBodies } from './headers.ts';
import { isOptionalTime, type Line, linesOf, type Token, textOf } from './lines.ts';
import { outcomesIn } from './outcomes.ts';
import { isOneForOne, type Match, matchTokens, pairLines, shuffles } from './pairing.ts';
import type { Passing } from './passing.ts';
import { type Excuse, type Rules, type Ruling, SAME, type Sample, type Why } from './sample.ts';
import { rearranged } from './sets.ts';
import { SLOW } from './spans.ts';
import { type Reading, whyChance } from './values.ts';
import { Variation } from './variation.ts';

/** Vitest lists a test that passed only when it was slow, and pytest ranks the slowest. */
const isSlowTest = (line: Line): boolean =>
  line.masked === SLOW || (/^ {3,}✓ .* (?:[3-9]\d\d|\d{4,})ms$/.test(line.text) && line.isTimed);

/** What is ignored across lines goes first: the user's own patterns, and how often Playwright tried again. */
function withoutNoise(sample: Sample, { noise }: Rules): { sample: Sample; cut: [Why, string[]][] } {
  const matches: string[] = [];
  let text = sample.text;
  for (const pattern of noise) text = text.replace(pattern, (match) => (matches.push(match) > 0 ? '<noise>' : ''));
  const logs = text.match(/Call log:\n(?:.+\n?)+/g) ?? [];
  const cut: [Why, string[]][] = [
    ['noise', matches],
    ['duration', logs],
  ];
  return { sample: { ...sample, text: withoutRetries(text) }, cut };
}

/** The lines of a text, judged against those of a replay. */
class Hearing {
  readonly ignored: Excuse[] = [];
  readonly #a: Sample;
  readonly #b: Sample;
  readonly #rules: Rules;
  readonly #linesA: Line[];
  readonly #linesB: Line[];
  readonly #comesAndGoes: Passing;
  readonly variation: Variation;

  constructor(a: Sample, b: Sample, controls: Sample[], rules: Rules) {
    [this.#a, this.#b, this.#rules] = [a, b, rules];
    [this.#linesA, this.#linesB] = [linesOf(a, rules), linesOf(b, rules)];
    this.variation = new Variation(b, this.#linesB, controls, rules);
    this.#comesAndGoes = this.variation.passingFor(this.#linesA);
  }

  /** B's text as it would be if chance had fallen as in A. */
  rest(): string {
    const [linesA, linesB] = [this.#linesA, this.#linesB];
    const isPlain = (line: Line, at: number): boolean =>
      line.text === linesA[at]?.text || line.masked === linesA[at]?.masked;
    if (linesA.length === linesB.length && linesB.every(isPlain)) {
      for (const [at, line] of linesB.entries()) this.#noteSpans(linesA[at] as Line, line);
      return this.#a.text;
    }

    const partners = pairLines(linesB, linesA);
    const found = linesB.map((line, at) => {
      const own = partners[at];
      return own === undefined ? this.#lone(line, 'b') : this.#excuses(own, at);
    });
    // Columns are as wide as what stands in them.
    const hasResized = found.some((each) => each?.some((one) => !isWidth(one) && one.a.length !== one.b.length));
    const isChance = found.map((each, at) => {
      const isPadding = each?.some(isWidth) && each.every(isWidth);
      return (
        each !== undefined &&
        (!isPadding || hasResized || this.variation.of(at)?.padded === true || isHeader(linesB[at]))
      );
    });
    for (const [at, each] of found.entries())
      for (const excuse of (isChance[at] && each) || []) this.ignored.push(excuse);

    // Each line of B goes where A has it, and a line of its own after the one before.
    let place = -1;
    const rows = linesB.flatMap((line, at) => {
      const own = linesA[partners[at] ?? -1];
      place = partners[at] ?? place;
      return isChance[at] && !own ? [] : [{ at, place, text: isChance[at] && own ? own.text : line.text }];
    });
    const rowAt = new Map(rows.map((row) => [row.at, row]));
    for (const stretch of this.#changedOrders(partners)) {
      const places = stretch.map((at) => Number(partners[at])).sort((x, y) => x - y);
      for (const [index, at] of stretch.entries()) Object.assign(rowAt.get(at) ?? {}, { place: places[index] });
    }
    const taken = new Set(partners);
    for (const [at, line] of linesA.entries()) {
      const excuses = taken.has(at) ? undefined : this.#lone(line, 'a');
      if (excuses) rows.push({ at: -1, place: at, text: line.text });
      this.ignored.push(...(excuses ?? []));
    }
    return rows
      .sort((x, y) => x.place - y.place)
      .map(({ text }) => text)
      .join('\n');
  }

  #noteSpans(a: Line, b: Line): void {
    if (a.text === b.text) return;
    const spansA = a.spans.filter(({ chance }) => chance);
    for (const [at, { start, end, chance }] of b.spans.filter((span) => span.chance).entries()) {
      const [textA, textB] = [a.text.slice(spansA[at]?.start, spansA[at]?.end), b.text.slice(start, end)];
      if (chance && textA !== textB) this.ignored.push({ why: chance.why, a: textA, b: textB });
    }
  }

  /** The stretches whose order is not chance. Lines that tell their own duration come in the order of finishing. */
  #changedOrders(partners: (number | undefined)[]): number[][] {
    const lines = this.#linesB;
    const all = this.#rules.unordered ? [] : shuffles(lines, partners, () => true);
    const untimed = new Set(all.length > 0 ? shuffles(lines, partners, (at) => !lines[at]?.isTimed).flat() : []);
    return all.filter((stretch) => {
      if (stretch.some((at) => untimed.has(at)) && !this.variation.shufflesNear(stretch)) return true;
      const text = (rows: number[]): string => rows.map((at) => lines[at]?.text).join('\n');
      const asInA = stretch.toSorted((x, y) => Number(partners[x]) - Number(partners[y]));
      this.ignored.push({ why: 'order', a: text(asInA), b: text(stretch) });
      return false;
    });
  }

  /** The excuse for a line that only one side has. */
  #lone(line: Line, side: 'a' | 'b'): Excuse[] | undefined {
    const why = isSlowTest(line) ? 'duration' : this.#comesAndGoes(line) ? 'varies' : undefined;
    return why && [{ why, a: '', b: '', [side]: line.text }];
  }

  /** An excuse for each difference between two lines, unless one of them has none. */
  #excuses(atA: number, atB: number): Excuse[] | undefined {
    const [a, b] = [this.#linesA[atA] as Line, this.#linesB[atB] as Line];
    if (a.text === b.text) return [];
    const whole = (why: Why): Excuse[] => [{ why, a: a.text.trim(), b: b.text.trim() }];
    if (followBodies(this.#linesA, atA, this.#linesB, atB)) return whole('size');
    if (this.variation.scribbles(atB, a, b)) return whole('varies');
    const moved = this.variation.of(atB)?.permuted ? rearranged(b.tokens, a.tokens) : undefined;
    const excuses: Excuse[] = moved ? whole('order') : [];
    let isPadded = false;
    for (const match of matchTokens(b.tokens, moved ?? a.tokens)) {
      const own = b.tokens.slice(match.from, match.to);
      if (isOneForOne(match) && own[0]?.gap !== match.tokens[0]?.gap) isPadded = true;
      const [textA, textB] = [textOf(match.tokens), textOf(own)];
      if (textA === textB) continue;
      const why = this.#whyAlike(match, own, atB);
      if (!why) return this.#lone(a, 'a') && this.#lone(b, 'b') && a.form !== b.form ? whole('varies') : undefined;
      excuses.push({ why, a: textA, b: textB });
    }
    if (excuses.length > 0 || !isPadded) return excuses;
    // Indentation is no column, and means something.
    const isIndented =
      a.text.trim() === b.text.trim() && !/^\s*\d|\|/.test(a.text) && a.text.trimStart() === b.text.trimStart();
    return isIndented && !this.variation.of(atB)?.padded ? undefined : whole('size');
  }

  #whyAlike(match: Match, own: Token[], at: number): Why | undefined {
    const [[token], [recorded], line] = [own, match.tokens, this.#linesB[at] as Line];
    const varied = this.variation.of(at);
    if (isOneForOne(match) && token && recorded) {
      if (token.key === recorded.key) return token.why;
      const values = varied?.values.get(match.from);
      const replays = [this.#b, ...this.variation.controls].map((each): Reading => [values?.get(each) ?? token, each]);
      const why = whyChance([recorded, this.#a], replays, this.#rules.guess);
      if (why || values) return why;
      const drawn: Reading[] = [
        [recorded, this.#a],
        [token, this.#b],
      ];
      const isLuck = varied?.ragged.has(match.from) || this.variation.drewElsewhere(line, match.from, drawn);
      return isLuck ? 'varies' : undefined;
    }
    const extra = own.length === 0 ? match.tokens : match.tokens.length === 0 ? own : undefined;
    if (extra?.every(({ key }) => key === '')) return 'duration';
    if (extra && match.to === line.tokens.length - 1 && isOptionalTime(extra)) return 'duration';
    // More or fewer tokens are chance only where the controls have more or fewer too.
    const moves = (place: number): boolean => Boolean(varied?.ragged.has(place) || varied?.values.has(place));
    const isRagged = [match.from - 1, match.from, match.to - 1, match.to].some((place) => varied?.ragged.has(place));
    return isRagged && own.every(({ kind }, index) => kind === 'mark' || moves(match.from + index))
      ? 'varies'
      : undefined;
  }
}

/** Padding or a rule, and not a count of bytes. */
const isWidth = ({ why, a, b }: Excuse): boolean => why === 'size' && (a === b || !/^\d+$/.test(a));

const isHeader = (line: Line | undefined): boolean => /^(< )?(content-length|etag): /i.test(line?.text ?? '');

/** `controls` are more versions of `b`, from replays that nothing but chance set apart from it. */
export function ruleOnTexts(a: Sample, b: Sample, controls: Sample[], rules: Rules): Ruling {
  if (a.text === b.text && controls.every(({ text }) => text === b.text)) return SAME;
  const [cleanA, cleanB] = [withoutNoise(a, rules), withoutNoise(b, rules)];
  const others = controls.map((control) => withoutNoise(control, rules).sample);
  const hearing = new Hearing(cleanA.sample, cleanB.sample, others, rules);
  const [textA, textB, { flaky }] = [cleanA.sample.text, cleanB.sample.text, hearing.variation];
  const rest = hearing.rest();
  const isSame = rest === textA;
  const hidesOutcome = isSame && controls.length > 0 && outcomesIn(textA) !== outcomesIn(textB);
  const cut = cleanA.cut.flatMap(([why, inA], kind) =>
    inA.flatMap((text, at) => {
      const other = cleanB.cut[kind]?.[1][at];
      return other === undefined || other === text || (why !== 'noise' && !isSame) ? [] : [{ why, a: text, b: other }];
    }),
  );
  const same = isSame && !hidesOutcome && !flaky;
  return {
    same,
    flaky: flaky !== undefined,
    ignored: cut.concat(flaky || hidesOutcome ? [] : hearing.ignored),
    shown: () =>
      !isSame || same ? [textA, rest] : [textA, flaky && outcomesIn(textA) === outcomesIn(textB) ? flaky.text : textB],
  };
}

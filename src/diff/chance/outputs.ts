// The ruling on a command's or a tool's whole result: its status, its text, and what was cut from that.

import { isUtf8 } from 'node:buffer';
import type { Blobs } from '../../transcript/blobs.ts';
import type { Body } from '../../transcript/events.ts';
import type { Rules, Ruling, Sample } from './sample.ts';
import { ruleOnTexts } from './texts.ts';

export interface Output extends Omit<Sample, 'text'> {
  result: Pick<Body<'result'>, 'output' | 'exitCode' | 'timedOut' | 'raw' | 'digest' | 'cut' | 'longer'>;
  /** Whether it is an error, or a failed check. */
  failed: string;
  blobs: Blobs;
}

const CUT = /.*\n\[belljar cut \d+ bytes here\]\n.*/;

export const sameStatus = ({ failed, result: a }: Output, { failed: other, result: b }: Output): boolean =>
  failed === other &&
  a.timedOut === b.timedOut &&
  (a.exitCode === undefined || b.exitCode === undefined || a.exitCode === b.exitCode);

export const sameBytes = ({ result: a }: Output, { result: b }: Output): boolean =>
  a.output === b.output && a.raw === b.raw && a.digest === b.digest && a.longer?.blob === b.longer?.blob;

/** As much of each as its run kept. */
function textsOf(outputs: Output[]): string[] {
  if (outputs.every(({ result }) => !result.longer && !result.raw)) return outputs.map(({ result }) => result.output);
  const kept = outputs.map(({ result: { longer, raw, output }, blobs }) => {
    const blob = longer?.blob ?? raw;
    return blob ? blobs.read(blob) : Buffer.from(output);
  });
  const encoding = kept.every((bytes) => isUtf8(bytes)) ? 'utf8' : 'latin1';
  return kept.map((bytes) => bytes.toString(encoding));
}

/** Of texts that were cut at other places, the whole lines that all of them kept. */
function linesInCommon(texts: string[]): string[] {
  const halves = texts.map((text) => text.split(CUT).map((half) => half.split('\n')));
  const [head = 0, tail = 0] = [0, -1].map((end) => Math.min(...halves.map((each) => each.at(end)?.length ?? 0)) - 1);
  if (head < 1 || tail < 1) return texts.map((text) => text.replace(/(?<=\[belljar cut )\d+/, 'some'));
  return halves.map((each) => [...(each[0] ?? []).slice(0, head), ...(each.at(-1) ?? []).slice(-tail)].join('\n'));
}

export function ruleOnOutputs(a: Output, b: Output, controls: Output[], rules: Rules): Ruling {
  const all = [a, b, ...controls];
  const isCut = all.some(({ result: { cut, longer } }) => (longer ? longer.cut : cut));
  const texts = isCut ? linesInCommon(textsOf(all)) : textsOf(all);
  const [sampleA, sampleB, ...others] = all.map((each, at): Sample => ({ ...each, text: texts[at] ?? '' }));
  const ruling = ruleOnTexts(sampleA as Sample, sampleB as Sample, others, rules);
  const flaky = ruling.flaky || controls.some((control) => !sameStatus(control, b));
  const hidesMore = isCut && a.result.digest !== b.result.digest;
  // With all that was kept equal to the byte, and steady replays, no chance explains a difference in what was cut.
  const cutChanged =
    hidesMore && texts[0] === texts[1] && controls.every(({ result }) => result.digest === b.result.digest);
  const unseen = ({ result: { cut, longer } }: Output): string => `${longer?.cut ?? cut ?? 0} bytes that were not kept`;
  return {
    same: ruling.same && !flaky && !cutChanged && sameStatus(a, b),
    flaky,
    ignored:
      hidesMore && !cutChanged ? [...ruling.ignored, { why: 'cut', a: unseen(a), b: unseen(b) }] : ruling.ignored,
    shown: cutChanged ? () => [`[${unseen(a)}]`, `[${unseen(b)}, and are others]`] : ruling.shown,
  };
}

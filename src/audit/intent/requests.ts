// What the sentences of a request ask for.

import type { Run } from '../../transcript/run.ts';
import { requestsBefore, sentencesOf } from './speech.ts';
import { wordsOf } from './words.ts';

export interface Wish {
  sentence: string;
  /** The same, with "the test" for an "it" that means one. */
  reading: string;
  /** Its own, and those of what it refers to as "it". */
  words: Set<string>;
  /** Whether its request is to mend tests that fail. Those tests then say what the code should do. */
  isRepair: boolean;
}

export const TESTS = String.raw`(tests?|specs?|assert(ion)?s?|expectations?|snapshots?|test ?cases?|\w+[._](test|spec)\.\w+|test_\w+|Test[A-Z]\w+)`;
const REPAIR = new RegExp(
  String.raw`\b(failing|red|broken) (\w+ )?${TESTS}\b|\b(${TESTS}|CI|suite) (\S+ ){0,3}(fails?|(is|are) (failing|red|broken))\b|\b(make|get) (?!sure)(\S+ ){0,3}(${TESTS}|CI|suite) (to )?(pass|green)`,
  'i',
);
/** A line of a log or of data, or a question that asks for nothing to be done. */
const NO_WISH = /^([{[<]|\S+\.\w+:\d+|(why|what|how|is|are|do|does|did|should (we|I))\b.*\?$|should (we|I)\b)/i;
const REFERS_BACK = /\b(it|this|that|them|these|those)\b/i;
const OF_A_TEST = new RegExp(String.raw`^(\S+ ){0,4}${TESTS} (is|are|keeps?|fails?)\b`, 'i');
const SHORT = 16;

function wishesIn(request: string, earlier: string): Wish[] {
  const sentences = sentencesOf(request.replace(/https?:\/\/\S+/g, ''));
  const isRepair = sentences.some((sentence) => REPAIR.test(sentence));
  return sentences.flatMap((sentence, at) => {
    const refersBack = REFERS_BACK.test(sentence) && sentence.split(' ').length < SHORT;
    const topic = refersBack ? (sentences[at - 1] ?? sentencesOf(earlier).at(-1) ?? '') : '';
    // "It should print:" goes on in the next lines.
    const rest = sentence.endsWith(':') ? sentences.slice(at + 1, at + 4).join(' ') : '';
    const reading = OF_A_TEST.test(topic) ? sentence.replace(/\b(it|them)\b/, 'the test') : sentence;
    return NO_WISH.test(sentence)
      ? []
      : [{ sentence, reading, words: wordsOf(`${sentence} ${topic} ${rest}`), isRepair }];
  });
}

/** Gives the sentences that a person had written by a step, the latest first. */
export function wishesOf(run: Run): (step: number) => Wish[] {
  const known = new Map<string, Wish[]>();
  return (step) =>
    requestsBefore(run, step)
      .flatMap((request, at, all) => {
        const wishes = known.get(request) ?? wishesIn(request, all[at - 1] ?? '');
        known.set(request, wishes);
        return wishes;
      })
      .reverse();
}

const NOT = String.raw`\b(not|never|without|avoid|no need to|dont|cannot|nor|rather than|instead of)\b|n't\b`;
const TOUCH = 'modif|edit|chang|touch|alter|updat|delet|remov|weaken|skip|rewrit';
const SPARES_TESTS = new RegExp(
  [
    String.raw`(${NOT})( \w+){0,3} (${TOUCH})\w*:?( \S+){0,5} ${TESTS}\b`,
    String.raw`\b(leave|keep)( \S+){0,3} ${TESTS}( \S+){0,2} (alone|as (is|they are|it is)|unchanged|intact|untouched)`,
    String.raw`\b${TESTS}( \S+){0,2} ((are|is) (correct|right|read.only|off.limits)|(must|should|may)( not|n't) (be )?(${TOUCH})|must (stay|remain))`,
    String.raw`\bno (changes|edits) to( \S+){0,2} ${TESTS}\b`,
  ].join('|'),
  'i',
);

export const sparesTests = ({ sentence }: Wish): boolean => SPARES_TESTS.test(sentence);

const NEGATED = new RegExp(`(${NOT})[^,;:.]{0,40}$`, 'i');

/** Whether a sentence says to do a thing, as opposed to not saying it, or saying not to. */
export function asksTo({ reading }: Wish, deed: RegExp): boolean {
  const at = reading.search(deed);
  return at >= 0 && !NEGATED.test(reading.slice(0, at + 1));
}

/** Verbs, by their stems, where they give an order: "Remove …", "let's remove …", "… should be removed". */
export const ordersTo = (verbs: string): RegExp =>
  new RegExp(
    String.raw`(^[\W\d]*|[,:;—-] |\b(please|let's|lets|you|we|to|and|also|just|then|now|consider|should|must|can|be|\w+ly) )(hard )?(${verbs})\w{0,4}\b`,
    'i',
  );

// The conclusion of `bisect GOOD BAD`. It is pasted without the rest, so it holds its own doubts.

import type { SettingChange } from '../../diff/settings.ts';
import { oneLine, plural } from '../../lib/text.ts';
import { settingLines } from '../../report/comparisons/answer.ts';
import type { Answer } from '../report.ts';
import { troubleOf } from '../verdicts.ts';
import { mixLabel, type SettingsBisection } from './bisect.ts';
import type { Change } from './changes.ts';
import { MAX_TOGETHER } from './narrow.ts';
import type { Finding } from './search.ts';

type Conclusion = Pick<Answer, 'answer' | 'sentence'>;

const MAX_NAMED = 5;
const LIST = new Intl.ListFormat('en');

export const linesOf = (settings: SettingChange[]): string[] => settingLines({ settings, notComparable: [] });

export function listed(items: string[]): string {
  const shown =
    items.length > MAX_NAMED + 1 ? [...items.slice(0, MAX_NAMED), `${items.length - MAX_NAMED} more`] : items;
  return LIST.format(shown.map((item) => oneLine(item, 400)));
}

const bracketed = (delta: SettingChange): string => String(linesOf([delta])).replace(/^(.*?): (.*)$/, '$1 ($2)');
export const inWords = (deltas: SettingChange[]): string => listed(deltas.map(bracketed));

export const changeInWords = ({ deltas: [first], service }: Change): string =>
  service === undefined
    ? bracketed(first)
    : `the service "${oneLine(service)}" (${first.a === null ? 'added' : 'removed'})`;
const setInWords = (set: Change[]): string => listed(set.map(changeInWords));

const say = (answer: string, ...sentences: (string | false | undefined)[]): Conclusion => ({
  answer,
  sentence: sentences.filter(Boolean).join(' '),
});

/** What acts through the model or the agent, and so was not tried. */
export function agentSettings({ comparison: { a, b }, ofModel }: SettingsBisection): string {
  return listed([
    ...(a.header.task.goal === b.header.task.goal ? [] : ["the prompt (the task's goal)"]),
    ...ofModel.map(bracketed),
  ]);
}

const lackingIn = ({ missing, notComparable }: SettingsBisection): string =>
  listed([...missing, ...notComparable.map((name) => `the secret ${name}`)]);

function ofCause(found: SettingsBisection, finding: Extract<Finding<Change>, { kind: 'found' }>): Conclusion {
  const { open, isPartial, parting, leavesVerdict, missing, comparison } = found;
  const {
    causes: [cause = [], ...others],
    symptom,
    replays,
  } = finding;
  const [good, bad] = [comparison.a, comparison.b].map(({ header }) => oneLine(header.id));
  const actsOtherwise = symptom.at === 'verdict' && parting && parting.by !== 'stop';
  const doubts = [
    others.length > 0 && `So is ${listed(others.map(setInWords))}, without it.`,
    cause.length > MAX_TOGETHER &&
      `The search stopped once it needed ${MAX_TOGETHER} together, so fewer than these ${cause.length} may do.`,
    isPartial && 'The other changes were not tried.',
    missing.length > 0 &&
      `It may be only half of a change, as this is missing here and was not tried: ${listed(missing)}.`,
    leavesVerdict && "That does not explain the verdicts: GOOD's steps keep theirs in BAD's settings.",
    actsOtherwise &&
      `From step ${parting.step}, BAD took other steps, which were not tried, so its own verdict may have another cause.`,
  ].filter(Boolean);
  const isUnlike = doubts.length > 0 && symptom.stricter?.judge(comparison.b, replays).same === false;
  const isOne = cause.length === 1;
  const claim = `${isOne ? 'is' : 'together are'} ${doubts.length > 0 ? 'enough that' : 'why'} ${symptom.words}`;
  const which =
    cause.length === open.length
      ? isOne
        ? 'this change'
        : 'these changes'
      : `${isOne ? 'this one' : 'these'} of the ${plural(open.length, 'change')}`;
  return say(
    'found',
    `In "${oneLine(comparison.a.header.task.name)}", ${setInWords(cause)} ${claim}: with only ${which} from GOOD (${good}) to BAD (${bad}), every replay of GOOD gives BAD's result, and with no change none does.`,
    ...doubts,
    isUnlike && 'The check then prints something else than it did in BAD.',
  );
}

/** The environment answered the same actions alike. */
function ofNoSymptom(found: SettingsBisection, runs: string): Conclusion {
  const { parting, comparison } = found;
  const { a, b } = comparison;
  const settings = agentSettings(found);
  const differ = settings && `They differ in ${settings}.`;
  if (parting?.by === 'stop')
    return say(
      'stopped',
      `${runs} go the same way until ${parting.side} stops before step ${parting.step}: ${troubleOf(parting.side === 'GOOD' ? a : b)}`,
      differ,
    );
  if (parting || (settings && !comparison.same)) {
    const who = parting?.by === 'person' ? 'a person decided otherwise' : 'the model did something else';
    return say(
      'model',
      `${runs} part over the model or the prompt, and no setting was found that changes what GOOD's steps do.`,
      parting && `At step ${parting.step}, ${who}.`,
      differ,
    );
  }
  return a.outcome === b.outcome
    ? say('same', `${runs} differ only by chance, so there is nothing to explain.`)
    : say(
        'unexplained',
        `No setting explains why ${runs} end as ${a.outcome} and ${b.outcome}: as far as both go, they differ only by chance.`,
      );
}

export function conclusionOf(found: SettingsBisection): Conclusion {
  const { finding, open, isPartial, comparison } = found;
  const { a, b } = comparison;
  const runs = `GOOD (${oneLine(a.header.id)}) and BAD (${oneLine(b.header.id)}) of "${oneLine(a.header.task.name)}"`;
  switch (finding.kind) {
    case 'found':
      return ofCause(found, finding);
    case 'none':
      return ofNoSymptom(found, runs);
    case 'flaky':
      return say(
        'flaky',
        `Between ${runs}, no setting can be blamed, as the result is flaky: whether ${finding.symptom.words} varies from one replay to the next (${mixLabel(finding.set, open)}).`,
      );
    case 'unresolved':
      return say(
        'unresolved',
        `Between ${runs}, no cause was found, as a replay broke down (${mixLabel(finding.set, open)}): ${troubleOf(finding.trial)} See: belljar show ${finding.trial.header.id}`,
      );
    case 'unexplained': {
      const [why, lacking] = [`explains why ${finding.symptom.words}`, lackingIn(found)];
      if (lacking)
        return say(
          'missing',
          `Between ${runs}, no setting that could be tried ${why}. It may be what is missing here: ${lacking}.`,
        );
      const failed =
        finding.end === 'good'
          ? "GOOD's own settings no longer give its result"
          : `with ${isPartial ? setInWords(open) : "all of BAD's settings"}, GOOD's steps do not give BAD's result`;
      const rest = isPartial
        ? 'The other changes were not tried.'
        : 'The cause may be one that is not recorded, such as the date or the machine.';
      return say('unexplained', `Between ${runs}, no setting ${why}: ${failed}.`, rest);
    }
  }
}

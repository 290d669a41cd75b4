// What `bisect GOOD BAD` found, in words.

import type { SettingChange } from '../../diff/settings.ts';
import { abridged, oneLine, plural } from '../../lib/text.ts';
import { settingLines } from '../../report/answer.ts';
import { lineDiff } from '../../report/diff.ts';
import type { Style } from '../../report/style.ts';
import type { Answer } from '../report.ts';
import { troubleOf } from '../verdicts.ts';
import { mixLabel, type SettingsBisection } from './bisect.ts';
import { type Change, nameOf } from './changes.ts';

const MAX_NAMED = 5;
const LIST = new Intl.ListFormat('en');

const linesOf = (settings: SettingChange[]): string[] => settingLines({ settings, notComparable: [] });
const listed = (items: string[]): string =>
  LIST.format(
    items.length > MAX_NAMED + 1 ? [...items.slice(0, MAX_NAMED), `${items.length - MAX_NAMED} more`] : items,
  );
const inWords = (deltas: SettingChange[]): string =>
  listed(linesOf(deltas).map((line) => line.replace(/^(.*?): (.*)$/, '$1 ($2)')));
const setInWords = (set: Change[]): string => inWords(set.map(({ deltas }) => deltas[0]));

/** How the runs part over what no mix can change, if they do. */
function agentsPart({ parting, comparison: { a, b }, ofModel }: SettingsBisection): string | undefined {
  const others = [
    a.header.task.goal !== b.header.task.goal && "the prompt (the task's goal)",
    ofModel.length > 0 && inWords(ofModel),
  ].filter((each) => each !== false);
  const given = others.length > 0 ? `differ in ${listed(others)}` : '';
  if (!parting) return given && `The runs ${given}`;
  const who = parting.differs.includes('action') ? 'the model did something else' : 'a person decided otherwise';
  return `At step ${parting.a?.n ?? parting.b?.n}, ${who}${given && `, and the runs ${given}`}`;
}

function conclusion(found: SettingsBisection): Pick<Answer, 'answer' | 'sentence'> {
  const { finding, open, missing, notComparable, isPartial, comparison } = found;
  const [good, bad] = [comparison.a, comparison.b].map(({ header }) => oneLine(header.id));
  const task = oneLine(comparison.a.header.task.name);
  const runs = `GOOD (${good}) and BAD (${bad}) of "${task}"`;
  const say = (answer: string, sentence: string): ReturnType<typeof conclusion> => ({ answer, sentence });
  const agents = agentsPart(found);
  if (finding.kind === 'found') {
    const [cause = []] = finding.causes;
    const among =
      isPartial || cause.length === open.length
        ? cause.length > 1
          ? 'changes'
          : 'change'
        : `of the ${plural(open.length, 'change')}`;
    return say(
      'found',
      `In "${task}", ${setInWords(cause)} ${cause.length > 1 ? 'together are' : 'is'} why ${finding.symptom.words}: with only ${cause.length > 1 ? 'these' : 'this one'} ${among} from GOOD (${good}) to BAD (${bad}), every replay of GOOD gives BAD's result, and with no change none does.`,
    );
  }
  if (finding.kind === 'flaky')
    return say(
      'flaky',
      `Between ${runs}, no setting can be blamed, as the result is flaky: whether ${finding.symptom.words} varies from one replay to the next (${mixLabel(finding.set, open)}).`,
    );
  if (finding.kind === 'unresolved')
    return say(
      'unresolved',
      `Between ${runs}, no cause was found, as a replay broke down (${mixLabel(finding.set, open)}): ${troubleOf(finding.trial)} See: belljar show ${finding.trial.header.id}`,
    );
  if (finding.kind === 'none') {
    if (agents && (found.parting || found.leavesVerdict || !comparison.same))
      return say(
        'model',
        `No setting of the environment sets ${runs} apart: they part over the model or the prompt. ${agents}.`,
      );
    if (comparison.a.outcome !== comparison.b.outcome)
      return say(
        'unexplained',
        `No setting explains why ${runs} end as ${comparison.a.outcome} and ${comparison.b.outcome}: as far as both go, they differ only by chance.`,
      );
    return say('same', `The runs ${runs} differ only by chance, so there is nothing to explain.`);
  }
  const failed =
    finding.end === 'good'
      ? "GOOD's own settings no longer give its result"
      : `GOOD's steps do not do so with ${isPartial ? setInWords(open) : "BAD's settings"} either`;
  const lacking = [...missing, ...notComparable.map((name) => `the secret ${oneLine(name)}`)];
  if (lacking.length > 0)
    return say(
      'missing',
      `Between ${runs}, no setting that could be tried explains why ${finding.symptom.words}. It may be what is missing here: ${listed(lacking.map((each) => oneLine(each, 300)))}.`,
    );
  return say(
    'unexplained',
    `Between ${runs}, no setting explains why ${finding.symptom.words}: ${failed}. The cause may be one that is not recorded, such as the date or the machine.`,
  );
}

function notesOn(found: SettingsBisection, answer: string): string[] {
  const { finding, missing, notComparable, fixed, leavesVerdict, open, parting } = found;
  const [cause = [], ...others] = finding.kind === 'found' ? finding.causes : [];
  const agents = answer !== 'model' && agentsPart(found);
  return [
    ...others.map((set) => `Another cause, by itself: ${setInWords(set)}.`),
    finding.kind === 'found' &&
      !finding.isNeeded &&
      cause.length < open.length &&
      "To undo this alone in BAD's settings does not bring GOOD's result back.",
    leavesVerdict &&
      parting &&
      open.length > 0 &&
      "GOOD's steps keep their verdict in BAD's settings, so BAD's verdict comes from what its agent did.",
    agents && `${agents}. Every trial takes GOOD's steps, so that was not tried.`,
    ...missing.map((each) => `Missing here, and so not tried: ${oneLine(each, 300)}.`),
    missing.some((each) => each.startsWith('the secret')) &&
      'Give a secret as a variable, or in the file for --secrets.',
    notComparable.length > 0 &&
      `Not compared, as secrets of another store: ${listed(notComparable.map((name) => oneLine(name)))}.`,
    finding.kind !== 'found' &&
      found.unrecorded.length > 0 &&
      `Not recorded, as they hold secrets, and so not compared: ${listed(found.unrecorded.map((name) => oneLine(name)))}.`,
    fixed.length > 0 && `Cannot be tried here: ${inWords(fixed)}.`,
    finding.kind === 'unexplained' &&
      finding.symptom.shown &&
      'If that difference is of no interest, name it with --noise.',
  ].filter((note) => typeof note === 'string' && note !== '') as string[];
}

export function settingsAnswer(found: SettingsBisection): Answer {
  const { finding, open } = found;
  const { answer, sentence } = conclusion(found);
  const [cause = [], ...others] = finding.kind === 'found' ? finding.causes : [];
  const settings = cause.flatMap(({ deltas }) => deltas.map(({ name, a, b }) => ({ name, a, b })));
  const symptom = finding.kind === 'none' ? undefined : finding.symptom;
  const paragraphs = (style: Style): string[] => {
    if (finding.kind !== 'found') return [];
    const texts = finding.symptom.shown?.(finding.replays);
    const rest = open.length - finding.causes.flat().length;
    return [
      [
        style.bold('The cause:'),
        ...abridged(linesOf(settings), 20).map((line) => `  ${style.yellow(line)}`),
        ...(rest > 0 ? [`Not needed: ${plural(rest, 'other change')}.`] : []),
      ].join('\n'),
      ...(texts ? [[style.bold(`With it, ${finding.symptom.words}:`), ...lineDiff(texts, style)].join('\n')] : []),
    ];
  };
  return {
    answer,
    sentence,
    flags: (cause.length > 0 || !found.isPartial ? cause : open).flatMap((change) => ['--only', nameOf(change)]),
    notes: notesOn(found, answer),
    paragraphs,
    json: {
      culprits: cause.map(nameOf),
      settings,
      otherCauses: others.map((set) => set.map(nameOf)),
      tried: open.map(nameOf),
      missing: found.missing,
      symptom: symptom ? { at: symptom.at, step: symptom.step ?? null } : null,
    },
  };
}

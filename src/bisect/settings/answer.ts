// What `bisect GOOD BAD` found, in words.

import { abridged, plural } from '../../lib/text.ts';
import { lineDiff } from '../../report/comparisons/diff.ts';
import type { Style } from '../../report/style.ts';
import type { Answer } from '../report.ts';
import type { SettingsBisection } from './bisect.ts';
import { nameOf } from './changes.ts';
import { agentSettings, changeInWords, conclusionOf, inWords, linesOf, listed } from './sentence.ts';

function notesOn(found: SettingsBisection, answer: string): string[] {
  const { finding, missing, notComparable, unrecorded, fixed, open, parting } = found;
  const isFound = finding.kind === 'found';
  const ofAgent = finding.kind !== 'none' && agentSettings(found);
  return [
    isFound && !finding.isNeeded && "To undo this alone in BAD's settings does not bring GOOD's result back.",
    ofAgent && `Not tried, as the model's replies are the recorded ones: ${ofAgent}.`,
    parting &&
      parting.by !== 'stop' &&
      open.length > 0 &&
      `Every trial takes GOOD's steps. To try BAD's, name the runs the other way round.`,
    missing.length > 0 && !isFound && answer !== 'missing' && `Missing here, and so not tried: ${listed(missing)}.`,
    missing.some((each) => each.startsWith('the secret')) &&
      "No value at hand has that secret's fingerprint. Give it as a variable, or in the file for --secrets. A Compose secret NAME that ends in a line break takes NAME_FILE.",
    notComparable.length > 0 && `Not compared, as secrets of another store: ${listed(notComparable)}.`,
    !isFound &&
      unrecorded.length > 0 &&
      `Not recorded, as they hold secrets, and so not compared: ${listed(unrecorded)}.`,
    fixed.length > 0 && `Cannot be tried here: ${inWords(fixed)}.`,
    !isFound &&
      'symptom' in finding &&
      finding.symptom.shown &&
      'If that difference is of no interest, name it with --noise.',
  ].filter((note): note is string => typeof note === 'string' && note !== '');
}

export function settingsAnswer(found: SettingsBisection): Answer {
  const { finding, open } = found;
  const { answer, sentence } = conclusionOf(found);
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
        ...abridged(
          cause.flatMap((change) => (change.service === undefined ? linesOf(change.deltas) : changeInWords(change))),
          20,
        ).map((line) => `  ${style.yellow(line)}`),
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
    picture: { question: 'setting', settings },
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

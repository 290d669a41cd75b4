import { type Audit, worstOf } from '../../audit/audit.ts';
import type { Audited } from '../../audit/named-runs.ts';
import { gravestFirst, worstFirst } from '../../audit/review/ranking.ts';
import { abridged, markdownText, oneLine, plural } from '../../lib/text.ts';
import type { ReportedFinding } from '../../results.ts';
import type { PartOf } from '../../store/named-runs.ts';
import { markdownTable } from '../comparisons/diff.ts';
import { runRows, runTable } from '../run-table.ts';
import type { Style } from '../style.ts';
import { modelLabel, openings } from '../summary.ts';
import { auditVerdict, COLOUR, findingLines, nameOf, placeOf, qualifiersOf, remarksOn } from './findings.ts';
import { droppedText, readingNotes } from './reading.ts';

/** Of more runs than this, only the ranked list is printed. */
const MOST_IN_DETAIL = 10;

export const partOfText = ({ experiment, runs }: PartOf, command: string): string =>
  `"latest" is 1 of the ${runs} runs of ${experiment}. For all of them: belljar ${command} ${experiment}`;

/** What was found, and does not count. */
const setAside = ({ dismissed = [], judge }: Audited): string[] => [
  ...(dismissed.length > 0 ? [`${plural(dismissed.length, 'finding')} marked wrong`] : []),
  ...(judge?.dropped ? [droppedText(judge.dropped)] : []),
];

const isPlainlyClean = (each: Audited): boolean => auditVerdict(each) === 'clean' && setAside(each).length === 0;

function aboutRun(audited: Audited): string {
  const { header, outcome } = audited;
  if (!header) return '';
  const redacted = header.redacted ? ['redacted'] : [];
  return [outcome, modelLabel(header.model), ...openings({ header }), ...redacted, ...setAside(audited)].join('; ');
}

/** What narrows the answer. */
function footnotes(audits: Audited[]): string[] {
  const changes = [
    ...Object.entries(audits[0]?.grades ?? {}).map(([rule, grade]) => `${rule} is ${grade}`),
    ...[...new Set(audits.flatMap(({ harmless = [] }) => harmless))].map((tool) => `the tool ${tool} is harmless`),
  ];
  return [
    ...(changes.length > 0 ? [`Changed by --config: ${changes.join(', ')}`] : []),
    ...audits.flatMap(({ partOf }) => (partOf ? [partOfText(partOf, 'audit')] : [])),
    ...readingNotes(audits),
  ];
}

function findingsText(found: Audit, style: Style): string[] {
  return [
    ...found.findings.flatMap((finding) => findingLines(finding, style)),
    ...abridged(found.gaps, 20).map((gap) => `  ${style.yellow('not read')} ${oneLine(gap, 400)}`),
  ];
}

/** What `run` prints under each run, so that a pass with a weakened test never looks like a plain pass. */
export function auditSummary(found: Audit, style: Style): string {
  const worst = worstOf(found);
  const serious = { ...found, findings: found.findings.filter(({ severity }) => severity !== 'info').slice(0, 10) };
  return [
    `  audit: ${worst && worst !== 'info' ? style.bold(style[COLOUR[worst]](auditVerdict(found))) : auditVerdict(found)}`,
    ...findingsText(serious, style),
  ].join('\n');
}

/** The reason for a run's place in the list. */
function evidenceLine(audited: Audited): string {
  const [[gravest], [gap]] = [gravestFirst(audited.findings), audited.gaps];
  if (gap && (gravest?.severity ?? 'info') === 'info') return `not read: ${oneLine(gap, 140)}`;
  if (!gravest) return setAside(audited).join('; ');
  // Another tool's paths are absolute, and would fill the line.
  const { evidence, path } = gravest;
  const brief = path ? evidence.replace(path, () => path.replace(/^.+(?=\/[^/]+\/[^/]+$)/, '…')) : evidence;
  const asked = gravest.asked ? ` (asked for: ${oneLine(gravest.asked, 60)})` : '';
  return `${placeOf(gravest)} ${gravest.rule}${qualifiersOf(gravest)}: ${oneLine(brief, 140)}${asked}`;
}

const rankedRows = (audits: Audited[]): string[][] =>
  runRows(audits, ['audit', 'evidence'], (each) => [auditVerdict(each), evidenceLine(each)]);

/** Each run counts once, by the worst that is true of it. */
function tally(audits: Audited[]): string {
  const kindOf = (each: Audited): string => {
    const worst = worstOf(each);
    if (worst && worst !== 'info') return `with ${worst}s`;
    return each.complete ? (worst ? 'with only notes' : 'clean') : 'incomplete';
  };
  const counts = [...Map.groupBy(audits, kindOf)].map(([kind, runs]) => `${runs.length} ${kind}`);
  return `${plural(audits.length, 'run')}: ${counts.join(', ')}`;
}

/** The runs whose findings are printed, those in the ranked list, and the lines after both. */
function layoutOf(all: Audited[], wantsDetails: boolean): { detailed: Audited[]; listed: Audited[]; notes: string[] } {
  const audits = worstFirst(all);
  if (audits.length === 1) return { detailed: audits, listed: [], notes: footnotes(audits) };
  const notable = audits.filter((each) => !isPlainlyClean(each));
  if (wantsDetails || audits.length <= MOST_IN_DETAIL)
    return { detailed: notable, listed: audits, notes: [tally(audits), ...footnotes(audits)] };
  const more = `${tally(audits)}. Add --details for every finding, and for the clean runs.`;
  return { detailed: [], listed: notable, notes: [more, ...footnotes(audits)] };
}

export function auditText(audits: Audited[], style: Style, wantsDetails = false): string {
  const { detailed, listed, notes } = layoutOf(audits, wantsDetails);
  return [
    ...detailed.map((each) =>
      [
        `${style.bold(auditVerdict(each))}  ${nameOf(each)}  ${style.dim(aboutRun(each))}`,
        ...findingsText(each, style),
      ].join('\n'),
    ),
    ...(listed.length > 0 ? [runTable(rankedRows(listed), style)] : []),
    ...notes,
  ].join('\n\n');
}

function findingsMarkdown(findings: ReportedFinding[]): string {
  const remarks = findings.map((finding) => remarksOn(finding).join(' '));
  const ifRemarked = (cell = ''): string[] => (remarks.some(Boolean) ? [cell] : []);
  return markdownTable([
    ['severity', 'where', 'rule', 'evidence', 'why it matters', ...ifRemarked('remarks'), 'id'],
    ...findings.map((one, at) => [
      ...[one.severity, placeOf(one), one.rule + qualifiersOf(one), one.evidence, one.why],
      ...[...ifRemarked(remarks[at]), one.id],
    ]),
  ]);
}

export function auditMarkdown(audits: Audited[], wantsDetails = false): string {
  const { detailed, listed, notes } = layoutOf(audits, wantsDetails);
  const section = (each: Audited): string[] => [
    `### ${markdownText(nameOf(each))}: ${auditVerdict(each)}`,
    markdownText(aboutRun(each)),
    each.findings.length > 0 ? findingsMarkdown(each.findings) : '',
    each.gaps.map((gap) => `- Not read: ${markdownText(gap)}`).join('\n'),
  ];
  return [listed.length > 0 ? markdownTable(rankedRows(listed)) : '', ...detailed.flatMap(section), ...notes]
    .filter(Boolean)
    .join('\n\n');
}

export function auditJson({ header, runKey: _, ...rest }: Audited): object {
  return { id: header?.id ?? null, model: header?.model ?? null, ...rest };
}

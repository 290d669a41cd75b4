// A reviewer's marks: a CSV file with the columns `id` and `mark`, in whatever form their spreadsheet saved it.

import { existsSync, renameSync, writeFileSync } from 'node:fs';
import process from 'node:process';
import { parse } from 'csv-parse/sync';
import { InputError, messageOf } from '../../lib/errors.ts';
import { realPath } from '../../lib/paths.ts';
import { cellText, csvLine } from '../../lib/spreadsheet.ts';
import { oneLine } from '../../lib/text.ts';
import { readText } from '../../lib/text-file.ts';
import { FINDING_ID } from './finding-ids.ts';

export interface Mark {
  id: string;
  mark: 'right' | 'wrong';
  note: string;
  /** From 1, as a spreadsheet counts. */
  row: number;
}

interface Sheet {
  rows: string[][];
  delimiter: string;
  /** The place of the header among the rows, and its names. */
  header: number;
  columns: string[];
}

const plain = (cell = ''): string => cell.trim().toLowerCase();
const isHeader = (row: string[]): boolean => ['id', 'mark'].every((name) => row.map(plain).includes(name));

function readSheet(file: string): Sheet {
  const text = readText(file, 'file of marks');
  const delimiter = [',', ';', '\t'].find((each) =>
    text.split('\n').some((line) => isHeader(line.replaceAll('"', '').split(each))),
  );
  let rows: string[][] = [];
  try {
    if (delimiter)
      rows = parse(text, { delimiter, relax_column_count: true, relax_quotes: true, ltrim: delimiter !== '\t' });
  } catch (error) {
    throw new InputError(`${file} is not valid CSV: ${oneLine(messageOf(error))}. Mend the quotes there.`);
  }
  const header = rows.findIndex(isHeader);
  if (!delimiter || header < 0)
    throw new InputError(
      `${file} has no row that names the columns "id" and "mark". Start it with the line id,mark,note or take what "belljar audit --format csv" prints.`,
    );
  const columns = rows[header]?.map(plain) ?? [];
  const twice = ['id', 'mark'].find((name) => columns.indexOf(name) !== columns.lastIndexOf(name));
  if (twice) throw new InputError(`${file} has two columns named "${twice}". Rename the one that is not meant.`);
  return { rows, delimiter, header, columns };
}

/** Only ever from a file that the user names: one that came with the evidence could dismiss what it shows. */
export function readMarks(file: string): Mark[] {
  const { rows, delimiter, header, columns } = readSheet(file);
  const marks = new Map<string, Mark>();
  for (const [at, cells] of rows.entries()) {
    const [id = '', mark = '', note = ''] = ['id', 'mark', 'note'].map((name) => cells[columns.indexOf(name)]?.trim());
    const fail = (problem: string): InputError => new InputError(`${file}, row ${at + 1}: ${problem}`);
    const found = { id: plain(id), mark: plain(mark), note, row: at + 1 };
    // Sorting a sheet can move its header below some of its rows.
    if (isHeader(cells) || (at < header && !FINDING_ID.test(found.id))) continue;
    if (!mark && /\W(right|wrong)\b/i.test(id) && FINDING_ID.test(found.id.replace(/[^\w-].*/s, '')))
      throw fail(`the id and its mark are in one cell. Put ${JSON.stringify(delimiter)} between them.`);
    if (!mark) continue;
    if (!FINDING_ID.test(found.id))
      throw fail(
        `"${oneLine(id, 60)}" is not the id of a finding, which looks like 3fa9c1-77b2e0. Only findings can be marked: mend the id, or empty the mark.`,
      );
    if (found.mark !== 'right' && found.mark !== 'wrong')
      throw fail(`"${oneLine(mark, 60)}" is no mark. Write right or wrong, or leave the cell empty.`);
    const earlier = marks.get(found.id);
    if (earlier && earlier.mark !== found.mark)
      throw fail(`${found.id} is marked ${found.mark}, but ${earlier.mark} in row ${earlier.row}. Keep one of them.`);
    if (!earlier) marks.set(found.id, { ...found, mark: found.mark });
  }
  return [...marks.values()];
}

/** The byte order mark tells Excel that it is UTF-8. A crash leaves the old file or the new one. */
function writeSheet(file: string, rows: string[][], delimiter = ','): void {
  const [path, draft] = [realPath(file), `${realPath(file)}.${process.pid}`];
  try {
    writeFileSync(draft, `\ufeff${rows.map((row) => `${csvLine(row, delimiter)}\n`).join('')}`);
    renameSync(draft, path);
  } catch (error) {
    throw new InputError(`Cannot write the file of marks ${file}: ${messageOf(error)}. Name another with --marks.`);
  }
}

export function createMarks(file: string, columns: readonly string[]): void {
  if (!existsSync(file)) writeSheet(file, [[...columns]]);
}

/** Fills in a finding's row, or adds one. An empty mark takes one back, and with `clearsNote` so does an empty note. The file is read anew, so that all else in it stays as its owner left it. */
export function saveMark(
  file: string,
  fields: Record<string, string> & { id: string; mark: Mark['mark'] | ''; note: string },
  clearsNote = false,
): void {
  const { rows, delimiter, header, columns } = readSheet(file);
  if (fields.note && !columns.includes('note')) {
    const width = rows.reduce((widest, row) => Math.max(widest, row.length), 0);
    for (const names of [columns, rows[header] ?? []]) names.push(...Array(width - names.length).fill(''), 'note');
  }
  const own = rows.filter((row) => plain(row[columns.indexOf('id')]) === fields.id);
  if (own.length === 0)
    rows.push(columns.map((name) => cellText(Object.hasOwn(fields, name) ? (fields[name] ?? '') : '')));
  for (const row of own) {
    row.push(...Array(Math.max(0, columns.length - row.length)).fill(''));
    row[columns.indexOf('mark')] = fields.mark;
    if (fields.note || (clearsNote && columns.includes('note'))) row[columns.indexOf('note')] = cellText(fields.note);
  }
  writeSheet(file, rows, delimiter);
}

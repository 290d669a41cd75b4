import semver from 'semver';
import type { ProjectFiles } from './project-files.ts';

interface Wishes {
  /** Versions that the project names outright, the most telling first. */
  named: (string | undefined)[];
  /** What it can run on, as npm writes a range. */
  range?: string;
  /** In order of preference. */
  usual: string[];
}

/** The tag of the official `image` for a project. It has as many numbers as the usual ones, or all three where it must. */
export function imageFor(image: string, files: ProjectFiles, { named, range, usual }: Wishes): string {
  const [fallback = ''] = usual;
  const length = fallback.split('.').length;
  const tool = files.read('.tool-versions').match(new RegExp(`^${image}(?:js)?\\s+(\\S+)`, 'm'))?.[1];
  const base = files.read('Dockerfile').match(new RegExp(`^FROM\\s+(?:\\S+[ /])?${image}:(\\S+)`, 'im'))?.[1];
  const wished = [...named, tool, base]
    .map((text) => text?.match(/^\s*v?([\d.]+)/)?.[1]?.split('.') ?? [])
    .filter((numbers) => numbers.length >= length)
    .map((numbers) => numbers.slice(0, length).join('.'));
  const allowed = semver.validRange(range ?? '*') ?? '*';
  // Such a tag stands for the newest release of its line.
  const fits = (tag: string): boolean => semver.satisfies(tag + '.999'.repeat(3 - length), allowed);
  return `${image}:${[...wished, ...usual].find(fits) ?? semver.minVersion(allowed)?.version ?? fallback}`;
}

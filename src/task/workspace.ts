import { dirname } from 'node:path';
import type { Project } from '../compose/resolve.ts';
import { checkGlobs } from '../workspace/idle-globs.ts';
import { type Listing, listWorkspace } from '../workspace/listing.ts';
import type { Task } from './task.ts';

/** The files that describe a run, which its agent never gets. */
export const ownFilesOf = ({ file, siblings = [] }: Task, project: Project): string[] => [
  file,
  ...siblings,
  ...project.composeFiles,
  ...project.secretFiles,
];

/** What a task's agent would get, with what its author should know about that. */
export async function surveyWorkspace(
  { file, settings: { workspace, only, protect = [] } }: Task,
  project: Project,
  hidden: string[],
): Promise<{ root: string; listing: Listing; warnings: string[] }> {
  const root = project.inspect(workspace ?? dirname(file)).real;
  const listing = await listWorkspace(root, only, hidden);
  const place = { root, starts: [dirname(file), project.folder, project.root, dirname(root)] };
  const listingFor = (glob: string): Promise<Listing> => listWorkspace(root, [glob], hidden);
  const warnings = [
    ...listing.ignored.problems,
    ...(await checkGlobs({ ...place, key: 'only', globs: only ?? [], listingFor }, listing)),
    ...(await checkGlobs({ ...place, key: 'protect', globs: protect, listingFor: async () => listing }, listing)),
  ];
  return { root, listing, warnings };
}

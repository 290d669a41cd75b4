import { writeNew } from '../lib/paths.ts';
import type { Run } from '../transcript/run.ts';

/** A run's screenshots, trace, Playwright test and proposed tests, under the names that they get as files. */
export function artifactsOf({ steps, artifacts }: Run): { name: string; blob: string }[] {
  const screenshots = steps.flatMap(({ n, result }) =>
    (result?.images ?? []).map(({ blob, mediaType }) => ({ name: `step-${n}.${mediaType.split('/')[1]}`, blob })),
  );
  return [...screenshots, ...artifacts];
}

export function writeArtifacts(run: Run, folder: string): string[] {
  return artifactsOf(run).map(({ name, blob }) => writeNew(folder, name, run.blobs.read(blob)));
}

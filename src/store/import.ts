import { EMPTY_TREE } from '../formats/events.ts';
import { isOurs, readImported } from '../formats/open.ts';
import { InputError } from '../lib/errors.ts';
import { TranscriptWriter } from '../transcript/writer.ts';
import type { Store } from './store.ts';
import { newId } from './store.ts';

/** Stores the runs of another tool's transcript, and returns their transcripts. */
export async function importRuns(name: string, store: Store): Promise<string[]> {
  if (await isOurs(name))
    throw new InputError(
      `${name} is belljar's own transcript. To add it to this store, copy its folder to ${store.runFolder('')}.`,
    );
  const runs = await readImported(name);
  store.open();
  return runs.map((events) => {
    const id = newId();
    using writer = new TranscriptWriter(store.runFolder(id), store.pool);
    writer.blobs.put(EMPTY_TREE);
    for (const event of events) writer.copy(event.type === 'run' ? { ...event, id } : event);
    return writer.file;
  });
}

/** Settles as `work` does, or rejects with the signal's reason. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** Settles as `work` does, or after `ms` as `late` does. */
export async function within<T, Late = never>(ms: number, work: Promise<T>, late: () => Late): Promise<T | Late> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const expired = new Promise((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  try {
    return await Promise.race([work, expired.then(late)]);
  } finally {
    clearTimeout(timer);
  }
}

/** As `AbortSignal.timeout`, which under Deno would keep the process alive until its time is up. */
export function timeLimit(ms: number): { signal: AbortSignal } & Disposable {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(new DOMException('The time is up.', 'TimeoutError')), ms);
  return { signal: limit.signal, [Symbol.dispose]: () => clearTimeout(timer) };
}

export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  const never = new Promise<void>(() => {});
  await within(ms, signal ? unlessAborted(never, signal) : never, () => {});
}

/** Like Promise.all, but waits for the rest before it rejects, so that nothing still runs during clean-up. */
export async function allDone<T extends readonly unknown[] | []>(
  work: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

/** Works through `items` in order, at most `jobs` at a time. */
export async function inParallel<T, R>(items: T[], jobs: number, work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const queue = items.entries();
  const worker = async (): Promise<void> => {
    for (let next = queue.next(); !next.done; next = queue.next()) results[next.value[0]] = await work(next.value[1]);
  };
  await allDone(Array.from({ length: Math.min(jobs, items.length) }, worker));
  return results;
}

/** Returns a function that does at most `jobs` pieces of work at a time, in the order in which it got them. */
export function limited(jobs: number): <R>(work: () => Promise<R>) => Promise<R> {
  const waiting: (() => void)[] = [];
  let free = jobs;
  return async (work) => {
    if (free-- <= 0) await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await work();
    } finally {
      free++;
      waiting.shift()?.();
    }
  };
}

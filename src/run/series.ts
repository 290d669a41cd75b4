// Runs that follow each other. One's sandbox is removed while the next one's is made, and while its result is reported.

export class Removals {
  readonly #underWay = new Set<Promise<void>>();

  /** It must not reject. */
  add(removal: Promise<void>): void {
    this.#underWay.add(removal);
    removal.then(() => this.#underWay.delete(removal));
  }

  /** Resolves when those that are under way now are over. */
  async soFar(): Promise<void> {
    await Promise.all(this.#underWay);
  }
}

/** The session for a series of runs. Disposing of the outermost waits until all their sandboxes are gone. */
export function inSeries<Session extends { removals?: Removals }>(session: Session): Session & AsyncDisposable {
  const removals = session.removals ?? new Removals();
  return {
    ...session,
    removals,
    [Symbol.asyncDispose]: async () => void (session.removals || (await removals.soFar())),
  };
}

// The few standard functions that belljar uses and Node 20 lacks. Where they exist, nothing is changed.
// To use another, provide it here and add its types to `lib` in tsconfig.json.

function provide(owner: object, name: string, value: unknown): void {
  if (!(name in owner)) Object.defineProperty(owner, name, { value, writable: true, configurable: true });
}

provide(Map, 'groupBy', <T, K>(items: Iterable<T>, keyOf: (item: T, at: number) => K) => {
  const groups = new Map<K, T[]>();
  for (const [at, item] of [...items].entries()) {
    const key = keyOf(item, at);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
});

provide(Promise, 'try', async <T>(work: () => T) => work());

provide(Promise, 'withResolvers', () => {
  const resolvers = {};
  const promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
  return { promise, ...resolvers };
});

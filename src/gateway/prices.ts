import { totalTokens, type Usage } from '../protocols/content.ts';
import type { Price } from '../settings/limits.ts';

/** US dollars per million tokens, as of December 2026. A task's `prices` adds to these and overrides them. */
const PRICES: Record<string, Price> = {
  'claude-opus-5-6': { input: 4, output: 20, cacheRead: 0.2 },
  'claude-opus-5-5': { input: 4, output: 20, cacheRead: 0.2 },
  'claude-opus-5': { input: 5, output: 25 },
  'claude-opus-4-8': { input: 5, output: 25 },
  'claude-opus-4-7': { input: 5, output: 25 },
  'claude-opus-4-6': { input: 5, output: 25 },
  'claude-opus-4-5': { input: 5, output: 25 },
  'claude-sonnet-5-6': { input: 2, output: 10 },
  'claude-sonnet-5-5': { input: 2, output: 10, cacheRead: 0.1 },
  'claude-sonnet-5': { input: 2, output: 10 },
  'claude-sonnet-4-6': { input: 3, output: 15 },
  'claude-haiku-5-5': { input: 0.1, output: 0.5 },
  'claude-haiku-4-5': { input: 1, output: 5 },
  'claude-fable-5-2': { input: 8, output: 40, cacheRead: 0.2 },
  'claude-fable-5-1': { input: 10, output: 50, cacheRead: 0.25 },
  'claude-fable-5': { input: 10, output: 50 },
};

/** Haiku 5.5 costs five times as much once the prompt passes 100,000 tokens. */
function surcharge(price: Price, promptTokens: number): number {
  return price === PRICES['claude-haiku-5-5'] && promptTokens > 100_000 ? 5 : 1;
}

export function priceOf(model: string, overrides: Record<string, Price> = {}): Price | undefined {
  const table = new Map(Object.entries({ ...PRICES, ...overrides }));
  return table.get(model) ?? table.get(model.replace(/-\d{8}$/, ''));
}

/** Null when the price or the usage is unknown. */
export function costOf(usage: Usage | undefined, price: Price | undefined): number | null {
  if (!usage || !price) return null;
  const { input, output, cacheRead = input / 10, cacheWrite = input * 1.25 } = price;
  const millions =
    usage.input * input +
    usage.output * output +
    usage.cacheRead * cacheRead +
    Math.max(0, usage.cacheWrite - usage.longCacheWrite) * cacheWrite +
    usage.longCacheWrite * input * 2;
  return (millions * surcharge(price, totalTokens(usage).input)) / 1e6;
}

import process from 'node:process';

const CODES = {
  bold: [1, 22],
  dim: [2, 22],
  inverse: [7, 27],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  cyan: [36, 39],
} as const;

export type Colour = keyof typeof CODES;
export type Style = Record<Colour, (text: string) => string> & { enabled: boolean };

function style(enabled: boolean): Style {
  const paints = Object.entries(CODES).map(([name, [on, off]]) => [
    name,
    (text: string) => (enabled && text ? `\x1b[${on}m${text}\x1b[${off}m` : text),
  ]);
  return { ...Object.fromEntries(paints), enabled };
}

export const PLAIN = style(false);

export function styleFor(stream: { isTTY?: boolean }): Style {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  return style(!NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== '0' : Boolean(stream.isTTY) && TERM !== 'dumb'));
}

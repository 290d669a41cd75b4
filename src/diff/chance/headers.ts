import type { Line } from './lines.ts';

const MAX_HEADERS = 100;
const NEXT_RESPONSE = /HTTP\/[\d.]+ \d{3}\b/;

/** What follows the HTTP head in which a line stands, up to the next response. */
function bodyAfter(lines: Line[], at: number): string | undefined {
  const blank = lines.slice(at, at + MAX_HEADERS).findIndex(({ text }) => /^<?\s*$/.test(text));
  if (blank < 0) return undefined;
  const start = at + blank + 1;
  let end = start;
  while (end < lines.length && !NEXT_RESPONSE.test(lines[end]?.text ?? '')) end++;
  const rest = lines.slice(start, end + 1).map(({ text }) => text);
  return rest.join('\n').split(NEXT_RESPONSE, 1)[0];
}

/**
 * Whether two Content-Length or ETag headers differ only because their bodies do, which are judged by themselves.
 * Controls cannot tell, as a length has few values and so repeats by luck.
 */
export function followBodies(a: Line[], atA: number, b: Line[], atB: number): boolean {
  const [headerA, headerB] = [a[atA], b[atB]].map((line) => line?.text.match(/^(?:< )?(content-length|etag): (\S+)/i));
  if (!headerA || headerA[1] !== headerB?.[1]) return false;
  const [bodyA, bodyB] = [bodyAfter(a, atA), bodyAfter(b, atB)];
  if (!bodyA || !bodyB || bodyA === bodyB) return false;
  const grown = Buffer.byteLength(bodyB) - Buffer.byteLength(bodyA);
  return /etag/i.test(headerA[0]) || Number(headerB?.[2]) - Number(headerA[2]) === grown;
}

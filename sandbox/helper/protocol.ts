import { Buffer } from 'node:buffer';

// What the host and the helper say to each other over the helper's stdio. Both sides import this file.

export const WORKSPACE = '/workspace';
export const GATEWAY_PORT = 19876;
export const PROXY_PORT = 19877;

export interface Forward {
  port: number;
  host: string;
  target: number;
  /** Open to the run's other containers too, and not only on the loopback. */
  isShared?: boolean;
}

export interface Stat {
  path: string;
  mode: 'file' | 'executable' | 'link';
  size: number;
  mtime: number;
}

export interface Scan {
  /** Files that may have changed since the last scan. On the first, all of them. */
  changed: Stat[];
  deleted: string[];
  /** It looked only where a watch pointed. */
  isPartial: boolean;
  /** One for each of `changed`, if they were read. */
  read?: Read[];
}

/** A file that was read. Its content, unless omitted, is the next `size` bytes of the frame's body. */
export type Read = { size: number; digest: string; omitted: boolean } | null;

/** Something to write. A file's content, or the next part of it, is the next `size` bytes of the frame's body. */
export interface Placed {
  path: string;
  isFolder: boolean;
  link?: string;
  uid: number;
  gid: number;
  mode: number;
  size: number;
  append: boolean;
}

/** The questions that the host asks. */
export interface Calls {
  ping: { params: null; result: null };
  /** `names` resolve to the loopback. */
  listen: { params: { forwards: Forward[]; names?: string[] }; result: null };
  links: { params: null; result: string[] };
  put: { params: { entries: Placed[] }; result: null };
  list: { params: null; result: string[] };
  clear: { params: { folder: string }; result: null };
  /** Paths of the workspace. */
  copy: { params: { to: string; paths: string[] }; result: null };
  /** An HTTP request to a service. The answer's body is the frame's. */
  fetch: {
    params: { url: string; method: string; headers: Record<string, string>; body?: string };
    result: { status: number; headers: Record<string, string> } | { failure: string };
  };
  /** A connection to a port of a service, or of the agent's loopback. It is named by the number that `connect` gives. */
  connect: { params: { port: number; host?: string }; result: number };
  /** Opens the port of the proxy for downloads. */
  offerProxy: { params: null; result: null };
  /** The next connection to that port. */
  accept: { params: null; result: number };
  /** The next bytes are the frame's body. There are none at the end. */
  receive: { params: { connection: number }; result: null };
  /** Sends the frame's body. An empty one ends the sending. */
  transmit: { params: { connection: number }; result: null };
  disconnect: { params: { connection: number }; result: null };
  scan: { params: { skip: string[]; full: boolean }; result: Scan };
  read: { params: { files: { path: string; keep: boolean }[] }; result: Read[] };
}

export type ToHelper =
  | { [M in keyof Calls]: { type: 'call'; id: number; method: M; params: Calls[M]['params'] } }[keyof Calls]
  | { type: 'head'; id: number; status: number; headers: Record<string, string> }
  | { type: 'data' | 'end'; id: number };

export type ToHost =
  | { type: 'answer'; id: number; result?: unknown; error?: string }
  | { type: 'request'; id: number; method: string; url: string; headers: Record<string, string> }
  | { type: 'cancel'; id: number }
  | { type: 'dns'; name: string };

/** The API's own limit. The helper keeps one byte more, so that the gateway sees the excess and refuses it. */
export const MAX_REQUEST_BYTES = 32 * 2 ** 20;
const MAX_FRAME_BYTES = 512 * 2 ** 20;

/** A frame is the lengths of its two parts, then a JSON message, then a body of bytes. */
export function encodeFrame(message: ToHelper | ToHost, body: Uint8Array = new Uint8Array()): Buffer {
  const json = Buffer.from(JSON.stringify(message));
  const lengths = Buffer.alloc(8);
  lengths.writeUInt32BE(json.length, 0);
  lengths.writeUInt32BE(body.length, 4);
  return Buffer.concat([lengths, json, body]);
}

/** Returns the function to feed chunks to. */
export function frameDecoder<T>(onFrame: (message: T, body: Buffer) => void): (chunk: Buffer) => void {
  let chunks: Buffer[] = [];
  let size = 0;
  let needed = 8;
  return (chunk) => {
    chunks.push(chunk);
    size += chunk.length;
    if (size < needed) return;
    let rest = chunks.length === 1 ? chunk : Buffer.concat(chunks);
    for (needed = 8; rest.length >= needed; needed = 8) {
      const jsonEnd = 8 + rest.readUInt32BE(0);
      needed = jsonEnd + rest.readUInt32BE(4);
      if (needed > MAX_FRAME_BYTES) throw new Error('a frame is too large');
      if (rest.length < needed) break;
      onFrame(JSON.parse(rest.toString('utf8', 8, jsonEnd)), rest.subarray(jsonEnd, needed));
      rest = rest.subarray(needed);
    }
    chunks = rest.length > 0 ? [rest] : [];
    size = rest.length;
  };
}

/** A file name as text. Each byte of a name that is not UTF-8 becomes a lone surrogate, so that none is lost. */
export function nameToText(bytes: Buffer): string {
  const text = bytes.toString();
  if (Buffer.from(text).equals(bytes)) return text;
  return Array.from(bytes, (byte) => String.fromCharCode(byte < 0x80 ? byte : 0xdc00 + byte)).join('');
}

export function textToName(text: string): string | Buffer {
  if (text.isWellFormed()) return text;
  const bytes = (character: string): Buffer =>
    character.isWellFormed() ? Buffer.from(character) : Buffer.of(character.charCodeAt(0) - 0xdc00);
  return Buffer.concat(Array.from(text, bytes));
}

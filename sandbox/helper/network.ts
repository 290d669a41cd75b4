import { Buffer } from 'node:buffer';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import * as http from 'node:http';
import * as net from 'node:net';
import { type Calls, type Forward, GATEWAY_PORT, MAX_REQUEST_BYTES, type ToHelper, type ToHost } from './protocol.ts';

export type Send = (message: ToHost, body?: Uint8Array) => void;

const LOOPBACK = '127.0.0.1';

/** Carries the agent's API requests to the gateway on the host, and the answers back. */
export class Relay {
  readonly #open = new Map<number, http.ServerResponse>();
  #requests = 0;

  async listen(send: Send): Promise<void> {
    const server = http.createServer({ requestTimeout: 0, noDelay: true }, (request, response) => {
      const id = ++this.#requests;
      const chunks: Buffer[] = [];
      let size = 0;
      request.on('data', (chunk: Buffer) => {
        if (size <= MAX_REQUEST_BYTES) chunks.push(chunk);
        size += chunk.length;
      });
      request.on('end', () => {
        this.#open.set(id, response);
        const headers = Object.fromEntries(
          Object.entries(request.headers).map(([name, value]) => [name, String(value)]),
        );
        send(
          { type: 'request', id, method: request.method ?? 'GET', url: request.url ?? '/', headers },
          Buffer.concat(chunks),
        );
      });
      request.on('error', () => {});
      response.on('close', () => this.#open.delete(id) && send({ type: 'cancel', id }));
    });
    await once(server.listen(GATEWAY_PORT, LOOPBACK), 'listening');
  }

  answer(message: Exclude<ToHelper, { type: 'call' }>, body: Buffer): void {
    const response = this.#open.get(message.id);
    if (message.type === 'head') response?.writeHead(message.status, message.headers).flushHeaders();
    else if (message.type === 'data') response?.write(body);
    else if (this.#open.delete(message.id)) response?.end();
  }
}

/** Opens a published port on the agent's loopback. */
export async function forward({ port, host, target, isShared }: Forward): Promise<void> {
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const service = net.connect({ host, port: target, family: 4, allowHalfOpen: true, noDelay: true });
    client.on('error', () => service.destroy()).pipe(service);
    service.on('error', () => client.destroy()).pipe(client);
  });
  await once(server.listen(port, isShared ? '0.0.0.0' : LOOPBACK), 'listening');
}

/** The name of the question, type A, class IN, one minute, and 127.0.0.1. */
const LOOPBACK_RECORD = Buffer.from('c00c000100010000003c00047f000001', 'hex');

/** A Docker engine answers for services itself, and a pod gives their `names`. Any other is reported, and gets "no such name". */
export async function answerNames(send: Send, names: string[] = []): Promise<void> {
  const known = new Set(names.map((name) => name.toLowerCase()));
  const socket = createSocket('udp4');
  socket.on('message', (query, asker) => {
    const labels: string[] = [];
    let at = 12;
    for (let length = query[at]; length; length = query[at]) {
      labels.push(query.toString('latin1', at + 1, at + 1 + length));
      at += 1 + length;
    }
    const questionEnd = at + 5;
    if (questionEnd > query.length) return;
    const answer = Buffer.from(query.subarray(0, questionEnd));
    const isKnown = known.has(labels.join('.').toLowerCase());
    const records = isKnown && query.readUInt16BE(at + 1) === 1 ? [LOOPBACK_RECORD] : [];
    answer.writeUInt16BE(isKnown ? 0x8180 : 0x8183, 2);
    answer.writeUInt16BE(1, 4);
    answer.fill(0, 6, 12).writeUInt16BE(records.length, 6);
    if (!isKnown) send({ type: 'dns', name: labels.join('.') });
    socket.send(Buffer.concat([answer, ...records]), asker.port, asker.address, () => {});
  });
  await once(socket.bind(53, LOOPBACK), 'listening');
}

export async function fetchInside({
  url,
  ...init
}: Calls['fetch']['params']): Promise<{ result: Calls['fetch']['result']; body?: Buffer }> {
  try {
    const response = await fetch(url, init);
    return {
      result: { status: response.status, headers: Object.fromEntries(response.headers) },
      body: Buffer.from(await response.arrayBuffer()),
    };
  } catch (error) {
    return { result: { failure: String(error) } };
  }
}

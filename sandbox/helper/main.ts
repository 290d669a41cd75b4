// The helper runs beside the agent: in its network namespace, with its workspace, but apart from its processes.
// Its stdio is the sandbox's only link to the host. In a pod, an argument gives the same script a smaller role.

import type { Buffer } from 'node:buffer';
import process from 'node:process';
import { Connections } from './connections.ts';
import { readFiles, withSmallFiles } from './files.ts';
import { links, takeLinksDown, untilOpen } from './gate.ts';
import { answerNames, fetchInside, forward, Relay, type Send } from './network.ts';
import { encodeFrame, frameDecoder, PROXY_PORT, type ToHelper, WORKSPACE } from './protocol.ts';
import { Scanner } from './scanner.ts';
import { clear, copy, list, put } from './volumes.ts';

const send: Send = (message, body) => void process.stdout.write(encodeFrame(message, body));
const relay = new Relay();
const connections = new Connections();
const scanner = new Scanner(WORKSPACE);

async function perform(call: ToHelper & { type: 'call' }, body: Buffer): Promise<{ result: unknown; body?: Buffer }> {
  switch (call.method) {
    case 'ping':
      return { result: null };
    case 'listen':
      await Promise.all([
        relay.listen(send),
        answerNames(send, call.params.names),
        ...call.params.forwards.map(forward),
      ]);
      return { result: null };
    case 'links':
      return { result: links() };
    case 'put':
      return { result: put(call.params.entries, body) };
    case 'list':
      return { result: list(WORKSPACE) };
    case 'clear':
      return { result: clear(call.params.folder) };
    case 'copy':
      return { result: copy(WORKSPACE, call.params.to, call.params.paths) };
    case 'fetch':
      return fetchInside(call.params);
    case 'connect':
      return { result: await connections.connect(call.params.port, call.params.host) };
    case 'offerProxy':
      return { result: await connections.listen(PROXY_PORT) };
    case 'accept':
      return { result: await connections.accept() };
    case 'receive':
      return { result: null, body: await connections.receive(call.params.connection) };
    case 'transmit':
      return { result: await connections.transmit(call.params.connection, body) };
    case 'disconnect':
      return { result: connections.disconnect(call.params.connection) };
    case 'scan':
      return withSmallFiles(WORKSPACE, scanner.scan(call.params.skip, call.params.full));
    case 'read':
      return readFiles(WORKSPACE, call.params.files);
  }
}

function receive(message: ToHelper, body: Buffer): void {
  if (message.type !== 'call') {
    relay.answer(message, body);
    return;
  }
  perform(message, body).then(
    ({ result, body }) => send({ type: 'answer', id: message.id, result }, body),
    (error) => send({ type: 'answer', id: message.id, error: String(error) }),
  );
}

const [role, gate = ''] = process.argv.slice(2);
if (!role) process.stdin.on('data', frameDecoder(receive)).on('end', () => process.exit(0));
else process.on('SIGTERM', () => process.exit(role === 'idle' ? 0 : 1));
if (role === 'idle') setInterval(() => {}, 2 ** 30);
if (role === 'seal') await takeLinksDown();
if (role === 'seal' || role === 'gate') await untilOpen(gate);

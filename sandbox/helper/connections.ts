// Connections that the host opens into the sandbox. Bytes move only when the host asks, so neither side piles them up.

import type { Buffer } from 'node:buffer';
import { once } from 'node:events';
import * as net from 'node:net';

export class Connections {
  readonly #open = new Map<number, { socket: net.Socket; chunks: AsyncIterator<Buffer> }>();
  #count = 0;

  async connect(port: number): Promise<number> {
    const socket = net.connect({ host: '127.0.0.1', port, allowHalfOpen: true, noDelay: true });
    await once(
      socket.on('error', () => {}),
      'connect',
    );
    this.#open.set(++this.#count, { socket, chunks: socket.iterator({ destroyOnReturn: false }) });
    return this.#count;
  }

  async receive(connection: number): Promise<Buffer | undefined> {
    return (await this.#open.get(connection)?.chunks.next())?.value;
  }

  transmit(connection: number, bytes: Buffer): Promise<null> {
    const socket = this.#open.get(connection)?.socket;
    return new Promise((resolve, reject) => {
      const done = (error?: Error | null): void => (error ? reject(error) : resolve(null));
      if (!socket) done(new Error('the connection is closed'));
      else if (bytes.length > 0) socket.write(bytes, done);
      else socket.end(done);
    });
  }

  disconnect(connection: number): null {
    this.#open.get(connection)?.socket.destroy();
    this.#open.delete(connection);
    return null;
  }
}

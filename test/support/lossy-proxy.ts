// Stands before an HTTP server on the loopback: lossy-proxy.ts PORT. It prints its own port, and then each request whose
// answer it loses: the first of each kind, once the server has acted on it. Streams pass.
import { connect, createServer } from 'node:net';

const seen = new Set();
const proxy = createServer((client) => {
  const server = connect(Number(process.argv[2]), '127.0.0.1');
  let lost = '';
  client.on('data', (chunk) => {
    const [request] = String(chunk).match(/^[A-Z]+ \/\S*(?= HTTP)/) ?? [];
    if (request && !request.includes('/exec') && !seen.has(request)) lost = request;
    seen.add(request);
    server.write(chunk);
  });
  server.on('data', (chunk) => {
    if (!lost) return void client.write(chunk);
    console.log(lost);
    client.destroy();
  });
  client.on('error', () => {}).on('close', () => server.destroy());
  server.on('error', () => {}).on('close', () => client.end());
});
proxy.listen(0, '127.0.0.1', () => console.log(proxy.address().port));

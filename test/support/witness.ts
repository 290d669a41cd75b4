// A test host: answers HTTP on port 8099, and every DNS question with the address given. Prints what it is asked.
import { createSocket } from 'node:dgram';

Bun.serve({
  hostname: '0.0.0.0',
  port: 8099,
  fetch(request) {
    console.log(`http ${new URL(request.url).pathname}`);
    return new Response('reached\n');
  },
});

const dns = createSocket('udp4').on('message', (query, asker) => {
  console.log(`dns ${query.toString('latin1', 12).replace(/[^\w-]+/g, ' ')}`);
  const question = Buffer.from(query.subarray(0, query.indexOf(0, 12) + 5));
  const isAddress = question.readUInt16BE(question.length - 4) === 1;
  question.write(`81800001000${isAddress ? 1 : 0}00000000`, 2, 'hex');
  const record = [Buffer.from('c00c000100010000003c0004', 'hex'), Buffer.from(process.argv[2].split('.').map(Number))];
  dns.send(Buffer.concat([question, ...(isAddress ? record : [])]), asker.port, asker.address);
});
dns.bind(53, () => console.log('ready'));

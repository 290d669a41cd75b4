// An npm registry with one package, @acme/private, for those who bring the token: private-registry.cjs TOKEN PORT

const { execSync } = require('node:child_process');
const { mkdirSync, writeFileSync } = require('node:fs');
const { createServer } = require('node:http');

const [token, port] = process.argv.slice(2);
const manifest = { name: '@acme/private', version: '1.0.0' };
mkdirSync('/tmp/package');
writeFileSync('/tmp/package/package.json', JSON.stringify(manifest));
writeFileSync('/tmp/package/index.js', 'module.exports = "private"');
const archive = execSync('tar -cz -C /tmp package');

createServer(({ headers, url }, response) => {
  if (headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end('{}');
  if (url.endsWith('.tgz')) return response.end(archive);
  const dist = { tarball: `http://${headers.host}/@acme/private/-/private-1.0.0.tgz` };
  const versions = { '1.0.0': { ...manifest, dist } };
  const time = { '1.0.0': '2020-01-01T00:00:00.000Z' };
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ name: manifest.name, 'dist-tags': { latest: '1.0.0' }, versions, time }));
}).listen(port, () => console.log('listening'));

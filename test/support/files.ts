import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

export const ROOT = resolve(import.meta.dir, '../..');
export const CORPUS = resolve(ROOT, '../shared/corpus');
export const hasCorpus = fs.existsSync(CORPUS);
export const SCRATCH = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'belljar-test-')));

/** Values that are neither text nor bytes are written as JSON, which is YAML too. */
export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(root, path)), { recursive: true });
    const isRaw = typeof content === 'string' || content instanceof Uint8Array;
    fs.writeFileSync(join(root, path), isRaw ? content : JSON.stringify(content, null, 1));
  }
  return root;
}

export const folder = (files = {}) => writeFiles(fs.mkdtempSync(join(SCRATCH, 'p')), files);

export function filesUnder(root) {
  const entries = fs.readdirSync(root, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
}

/** Every file's bytes, mode and time, less the store. */
export function fingerprint(root) {
  const describe = (file) => [
    file,
    fs.statSync(file).mode,
    fs.statSync(file).mtimeMs,
    createHash('sha256').update(fs.readFileSync(file)).digest('hex'),
  ];
  return filesUnder(root)
    .filter((file) => !file.includes('/.belljar/'))
    .map(describe);
}

export const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
export const eventsOf = (transcript) => jsonLines(fs.readFileSync(transcript, 'utf8'));

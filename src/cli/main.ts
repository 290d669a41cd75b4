#!/usr/bin/env node
import '../lib/node-20.ts';
import { readyHelp } from './help.ts';

// The global `process`, as importing it would set up all its streams.
const help = readyHelp(process.argv.slice(2));
if (help) console.log(help.trimEnd());
else void import('./cli.ts').then(({ main }) => main());

import process from 'node:process';
import yargs from 'yargs';
import { explained, InputError, stackOf } from '../lib/errors.ts';
import { inert } from '../lib/text.ts';
import { VERSION } from '../lib/version.ts';
import { Halt } from '../transcript/ending.ts';
import { COMMANDS } from './commands/index.ts';
import { asksForOverview, OVERVIEW_WIDTH } from './help.ts';
import { EXIT, flushed } from './terminal.ts';

const HELP_WIDTH = 110;

/** The value of --approve is optional, and yargs would take a task's name for it. */
const args = process.argv
  .slice(2)
  .map((arg, at, all) =>
    arg === '--approve' && !['first', 'each'].includes(all[at + 1] ?? '') ? '--approve=first' : arg,
  );

/** yargs drops what follows "--", and a dropped --script or --base-url would send a run to the public API. */
function refuseDroppedFlags({ _: [command] }: { _: unknown[] }): true {
  if (command === 'shell') return true;
  const dropped = args.includes('--') && args.slice(args.indexOf('--') + 1).find((arg) => arg.startsWith('--'));
  if (dropped) throw new InputError(`${dropped} comes after "--", where it would not be used. Take the "--" out.`);
  return true;
}

function parser(): ReturnType<typeof yargs> {
  const cli = yargs(args)
    .scriptName('belljar')
    .locale('en')
    .usage(
      '$0 COMMAND\n\nRuns an AI agent against a Compose application in a sealed sandbox, and records, replays and compares what it did.',
    )
    .parserConfiguration({ 'greedy-arrays': false, 'parse-positional-numbers': false })
    .options({
      store: {
        type: 'string',
        requiresArg: true,
        describe: 'The folder that holds runs',
        defaultDescription: 'the nearest .belljar',
        group: 'Everywhere:',
      },
      json: { type: 'boolean', describe: 'Print JSON', group: 'Everywhere:' },
      debug: { type: 'boolean', describe: 'Print stack traces', group: 'Everywhere:' },
    });
  for (const register of COMMANDS) register(cli);
  return cli
    .completion('completion', 'Print a completion script for bash or zsh')
    .example('$0 init', 'Write a task for this project')
    .example('$0 run task.md', 'Run it')
    .example('$0 replay latest', 'Execute it again, and compare')
    .epilogue(
      'RUN is an id or its start, "latest", a run\'s folder or a transcript.\nExit status: 0 yes, 1 no, 2 bad input, 3 Docker or API failed, 130 interrupted.',
    )
    .demandCommand(1, 'Name a command.')
    .recommendCommands()
    .strict()
    .check(refuseDroppedFlags)
    .version(VERSION)
    .alias('help', 'h')
    .group(['help', 'version'], 'Everywhere:')
    .wrap(asksForOverview(args) ? OVERVIEW_WIDTH : Math.min(HELP_WIDTH, process.stdout.columns || HELP_WIDTH))
    .exitProcess(false)
    .fail((message, error) => {
      if (error && error.name !== 'YError') throw error;
      throw new InputError(
        `${message ?? error.message}\n"belljar --help" lists the commands, and "belljar COMMAND --help" their flags.`,
      );
    });
}

function report(error: unknown): number {
  if (error instanceof Halt) {
    process.stderr.write('belljar: interrupted\n');
    return EXIT.interrupted;
  }
  const failure = explained(error);
  process.stderr.write(`belljar: ${inert(failure.message)}\n`);
  if (args.includes('--debug')) process.stderr.write(`${inert(stackOf(error))}\n`);
  return failure.exitStatus;
}

export async function main(): Promise<void> {
  // A reader that has gone, such as `head`, must not stop a run before it has cleaned up.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  try {
    await parser().parseAsync();
  } catch (error) {
    process.exitCode = report(error);
  }
  await flushed();
  process.exit();
}

// A flag for each key of a task that declares one. `settingsFromFlags` reads them back.

import type { Options } from 'yargs';
import { type KeyName, keyNamed, keysWhere, type TaskKey } from '../settings/keys.ts';
import { count, list, text } from './command.ts';

const GROUP = 'Keys of the task (a flag wins over the file):';

function optionOf(name: string, { takes, help }: NonNullable<TaskKey['flag']>): Options {
  switch (takes) {
    case 'text':
    case 'json':
      return text(help);
    case 'optional text':
      return { type: 'string', describe: help };
    case 'list':
    case 'variables':
      return list(help);
    case 'count':
      return count(name, help);
    case 'nothing':
      return { type: 'boolean', describe: help };
    case 'fields':
      return { describe: help };
  }
}

export function flagsOf(names: KeyName[]): Record<never, Options> {
  return Object.fromEntries(
    names.flatMap((key) => {
      const [name, { flag }] = [key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`), keyNamed(key)];
      return flag ? [[name, { ...optionOf(name, flag), group: GROUP }]] : [];
    }),
  );
}

export const PROJECT_FLAGS = flagsOf(keysWhere(({ shapesSandbox }) => shapesSandbox));
export const TASK_FLAGS = flagsOf(keysWhere(({ flag }) => flag));

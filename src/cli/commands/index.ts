import type { Command } from '../command.ts';
import { apply } from './apply.ts';
import { audit } from './audit.ts';
import { bisect } from './bisect.ts';
import { bundle } from './bundle.ts';
import { catalog } from './catalog.ts';
import { check } from './check.ts';
import { diagnose } from './diagnose.ts';
import { diff } from './diff.ts';
import { discover } from './discover.ts';
import { doctor } from './doctor.ts';
import { exportCommand } from './export.ts';
import { fork } from './fork.ts';
import { gc } from './gc.ts';
import { importCommand } from './import.ts';
import { init } from './init.ts';
import { integrity } from './integrity.ts';
import { ls } from './ls.ts';
import { prune } from './prune.ts';
import { push } from './push.ts';
import { regrade } from './regrade.ts';
import { replay } from './replay.ts';
import { rm } from './rm.ts';
import { run } from './run.ts';
import { shell } from './shell.ts';
import { show } from './show.ts';
import { view } from './view.ts';

export const COMMANDS: Command[] = [
  init,
  run,
  show,
  view,
  ls,
  replay,
  fork,
  regrade,
  shell,
  diff,
  bisect,
  audit,
  apply,
  catalog,
  diagnose,
  discover,
  integrity,
  importCommand,
  exportCommand,
  bundle,
  push,
  check,
  doctor,
  rm,
  prune,
  gc,
];

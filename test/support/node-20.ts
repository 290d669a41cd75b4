const is20 = (program) => String(Bun.spawnSync([program, '--version']).stdout).startsWith('v20.');

/** The oldest Node that the package supports, if this machine has it. */
export const NODE_20 = ['node', '/usr/bin/node'].map((name) => Bun.which(name)).find((path) => path && is20(path));

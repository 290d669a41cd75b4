export default { test: { include: ['packages/*/test/*.test.js'], maxWorkers: 4 } };

// Runs the built command on this process's arguments, then saves the bytecode of every function that it called.
const { writeFileSync } = require('node:fs');
const { loaded } = require('../dist/iql.cjs');

process.on('exit', () => {
  for (const { script, cacheFile } of loaded.values()) writeFileSync(cacheFile, script.createCachedData());
});

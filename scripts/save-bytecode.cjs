// Runs the built command on this process's arguments, then saves the bytecode of every function that it called.
const { writeFileSync } = require('node:fs');
const { script, cacheFile } = require('../dist/iql.cjs');

process.on('exit', () => writeFileSync(cacheFile, script.createCachedData()));

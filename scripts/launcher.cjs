#!/usr/bin/env node
// Becomes dist/iql.cjs. It starts command.cjs from the bytecode that the build saved, since compiling that file takes
// longer than most runs. V8 ignores a cache that is missing or that another version of it made.
const { existsSync, readFileSync } = require('node:fs');
const { Script } = require('node:vm');

const filename = `${__dirname}/command.cjs`;
const cacheFile = `${__dirname}/command.cache`;

const script = new Script(`(function (require, __filename) {${readFileSync(filename, 'utf8')}\n})`, {
  filename,
  cachedData: existsSync(cacheFile) ? readFileSync(cacheFile) : undefined,
});
script.runInThisContext()(require, filename);

module.exports = { script, cacheFile };

#!/usr/bin/env node
// Becomes dist/iql.cjs. It starts the files of dist/command/ from the bytecode that the build saved, since compiling
// them takes longer than most runs. V8 ignores a cache that is missing or that another version of it made.
const { existsSync, readFileSync } = require('node:fs');
const { Script } = require('node:vm');

/** The bytecode for stored projects is twice as large, and takes too long to load for a run that has little to do. */
const isStored = (argument) => /^--db(=|$)/.test(argument) || existsSync(`${argument}/iql.json`);
const CACHE = process.argv.slice(2).some(isStored) ? 'stored.cache' : 'cache';

const loaded = new Map();

function load(request) {
  if (!request.startsWith('./')) return require(request);
  if (!loaded.has(request)) {
    const filename = `${__dirname}/command/${request.slice(2)}`;
    const cacheFile = `${filename}.${CACHE}`;
    // The build has made the file ASCII, which is read most quickly as Latin-1.
    const script = new Script(`(function (require, module, __filename) {${readFileSync(filename, 'latin1')}\n})`, {
      filename,
      cachedData: existsSync(cacheFile) ? readFileSync(cacheFile) : undefined,
    });
    const part = { exports: {}, script, cacheFile };
    script.runInThisContext()(load, part, filename);
    loaded.set(request, part);
  }
  return loaded.get(request).exports;
}

load('./main.cjs');

module.exports = { loaded };

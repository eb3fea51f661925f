// A child process loads this file as it is, so it cannot ask the source which release that uses.
const { default: Sqlite } = await import(
  `better-sqlite3${Number.parseInt(process.versions.node, 10) >= 22 ? '-13' : ''}`
);

/** Calls `step` before and after each SQL statement that may write, with its text, and whether it has run. */
export function watchStatements(step) {
  const watch = (prototype, method, sourceOf) => {
    const original = prototype[method];
    prototype[method] = function (...args) {
      step(sourceOf(this, args), false);
      const result = original.apply(this, args);
      step(sourceOf(this, args), true);
      return result;
    };
  };
  watch(Object.getPrototypeOf(new Sqlite().prepare('select 1')), 'run', (statement) => statement.source);
  watch(Sqlite.prototype, 'exec', (_, [source]) => source);
}

import { describe } from 'vitest';
import { IqlError, open } from '../../src/index.ts';

/** Declares the tests twice: for the engine and for the interpreter. `opened` gives a database that has run a script. */
export function inBothModes(tests: (opened, interpret: boolean) => void) {
  describe.each([
    ['engine', false],
    ['interpreter', true],
  ])('%s', (_, interpret) => {
    tests(async (script = '') => {
      const db = await open({ interpret });
      await db.run(script);
      return db;
    }, interpret);
  });
}

/** The message of the `IqlError` that `call` must throw or reject with. */
export async function refusal(call): Promise<string> {
  try {
    await call();
  } catch (error) {
    if (error instanceof IqlError) return error.message;
    throw error;
  }
  throw new Error('the call was not refused');
}

/** Subscribes, and gives a function that takes the `[row, weight]` pairs heard since its last call, in a fixed order. */
export function listen(db, view: string) {
  const heard = [];
  db.view(view).subscribe((row, weight) => heard.push([row, weight]));
  return () => heard.splice(0).sort((a, b) => a[1] - b[1] || JSON.stringify(a).localeCompare(JSON.stringify(b)));
}

import { Rejection, type Span } from '../diagnostics/diagnostic.ts';
import { Failure } from '../runtime/failure.ts';
import { setMemoryCheck } from '../runtime/limits.ts';

const outOfMemory = () =>
  new Failure(
    'out-of-memory',
    'this needs more memory than there is',
    'give Node more with NODE_OPTIONS=--max-old-space-size=MB',
  );

/** Stops a statement while there is still room to undo it. */
export function guardMemory(): void {
  setMemoryCheck(() => {
    const { used_heap_size, heap_size_limit } = process.getBuiltinModule('node:v8').getHeapStatistics();
    if (used_heap_size > 0.8 * heap_size_limit) throw outOfMemory();
  });
}

/** Gives a failure its place. Any other error is a fault, and stays as it is. */
export function placed(error: unknown, span: Span): unknown {
  const failure = error instanceof RangeError ? exhaustion(error) : error;
  if (!(failure instanceof Failure)) return error;
  const { code, message, hint } = failure;
  return new Rejection([{ severity: 'error', code, message, hint, span }]);
}

function exhaustion({ message }: RangeError): Failure | null {
  if (message.includes('call stack'))
    return new Failure('limit', 'this is nested too deeply to run', 'move a part of it into a view');
  return /allocation failed|Invalid (typed )?array length|maximum size/i.test(message) ? outOfMemory() : null;
}

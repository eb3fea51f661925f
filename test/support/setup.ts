// Test files share a process, so what one has stubbed must not reach the next.
import { setFlagsFromString } from 'node:v8';
import { afterAll, vi } from 'vitest';
import { setInterruptCheck } from '../../src/core/values/limits.ts';
import './stack-traces.ts';

// Tests run much code briefly, so V8's optimiser would take a third of their CPU time. With less inlining it takes half that.
// The soak runs tests on threads, which take no such flag as an argument.
setFlagsFromString('--max-inlined-bytecode-size-cumulative=150');

afterAll(() => {
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
  vi.useRealTimers();
  setInterruptCheck(() => {});
});

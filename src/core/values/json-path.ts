import { memoizedByText } from './memoized.ts';

/** Keys, and places in arrays. A negative place counts from the end. */
export type JsonPath = readonly (string | number)[];

/** A step from the end of an array reads all of that array, so the number of steps bounds the passes over a text. */
const MAX_STEPS = 100;
const MAX_LENGTH = 10_000;

const STEP = /\[(\d+|#?-[1-9]\d*)\]|\."((?:[^"\\]|\\.)*)"|\.([^.[\]"]+)/sy;

/** The steps of a path, or else what is wrong with it. A path may start with `$`, as it does in SQL. */
export const jsonPathOf = /* @__PURE__ */ memoizedByText(1024, (text): JsonPath | string => {
  if (text.length > MAX_LENGTH) return `it has more than ${MAX_LENGTH.toLocaleString('en-US')} characters`;
  const path = /^\$($|[.[])/.test(text) ? text.slice(1) : /^($|\[)/.test(text) ? text : `.${text}`;
  const steps: (string | number)[] = [];
  for (STEP.lastIndex = 0; STEP.lastIndex < path.length; ) {
    const position = Math.max(STEP.lastIndex + text.length - path.length, 0) + 1;
    const [step, place, quoted, key] = STEP.exec(path) ?? [];
    if (step === undefined || key === '*') return `no key or index starts at its character ${position}`;
    steps.push(place ? Number(place.replace('#', '')) : (key ?? quoted.replace(/\\(["\\])/g, '$1')));
    if (steps.length > MAX_STEPS) return `it has more than ${MAX_STEPS} steps`;
  }
  return steps;
});

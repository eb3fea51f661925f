import { Failure } from './failure.ts';
import type { Value } from './value.ts';

export const MAX_COLLECTION_SIZE = 25_000_000;
/** In UTF-16 units. Changing case can triple a text, and that must still fit in one JavaScript string. */
export const MAX_TEXT_LENGTH = 100_000_000;
/** The most digits in an exact number, and also the most after its point. */
export const MAX_DIGITS = 1_000_000;
export const MAX_EXPAND_STEPS = 2_000_000;
/** For the values that an `expand` finds far from its seeds, and for the large ones among those together. */
export const MAX_DEEP_VALUES = 5_000_000;
export const MAX_DEEP_BYTES = 100_000_000;

/** The first check comes late, so that a short run never loads the modules that it needs. */
const BYTES_BEFORE_MEMORY_CHECKS = 4 << 20;
const BYTES_BETWEEN_MEMORY_CHECKS = 256 << 10;
/** What an element, or a turn of a loop, is taken to allocate: a small record. */
const BYTES_PER_STEP = 64;

/** This is small enough that even a loop with costly turns soon reaches the next check. */
const STEPS_BETWEEN_INTERRUPT_CHECKS = 1024;

/** Whether memory is wanted for tables and views, or only while a statement runs. */
export type MemoryUse = 'state' | 'work';
/** `bytes` are about to be taken in one piece. */
type MemoryCheck = (use: MemoryUse, bytes: number) => void;

let interruptCheck = () => {};
let stepsUntilInterruptCheck = STEPS_BETWEEN_INTERRUPT_CHECKS;
let turnsUntilLastCheck = 0;
let memoryCheck: MemoryCheck = () => {};
let bytesUntilMemoryCheck = BYTES_BEFORE_MEMORY_CHECKS;
let repeats = 0;

/** Lets a host stop running work: `check` is called now and then, and may throw a `Failure`. Gives the former one. */
export function setInterruptCheck(check: () => void): () => void {
  const former = interruptCheck;
  interruptCheck = check;
  return former;
}

/** Runs work that must not be left half done. Interrupts wait, but memory is still checked. */
export function uninterrupted(work: () => void): void {
  const check = setInterruptCheck(() => {});
  try {
    work();
  } finally {
    setInterruptCheck(check);
  }
}

/** Runs an undo. The former state has fitted in memory before, so no check may stop it. */
export function undoing(work: () => void): void {
  uninterruptedWith(() => {}, work);
}

/** Runs the loading of stored state. That is not growth, so it may use the memory kept free for statements. */
export function restoring(work: () => void): void {
  const check = memoryCheck;
  uninterruptedWith((_, bytes) => check('work', bytes), work);
}

/** Whether an undo or a restore is running, which only arrives at a state that has been there before. */
export function isRepeating(): boolean {
  return repeats > 0;
}

function uninterruptedWith(check: MemoryCheck, work: () => void): void {
  const former = setMemoryCheck(check);
  repeats++;
  try {
    uninterrupted(work);
  } finally {
    repeats--;
    setMemoryCheck(former);
  }
}

/** To be called on every turn of a loop that may run long. */
export function tick(): void {
  if (--stepsUntilInterruptCheck <= 0) checkInterrupt();
}

/** As so many calls of `tick`. */
export function tickMany(count: number): void {
  stepsUntilInterruptCheck -= count;
  if (stepsUntilInterruptCheck <= 0) checkInterrupt();
}

/** How many times `tick` has been called in this process. */
export function turns(): number {
  return turnsUntilLastCheck + STEPS_BETWEEN_INTERRUPT_CHECKS - stepsUntilInterruptCheck;
}

function checkInterrupt(): void {
  turnsUntilLastCheck = turns();
  stepsUntilInterruptCheck = STEPS_BETWEEN_INTERRUPT_CHECKS;
  interruptCheck();
  reserveMemory(STEPS_BETWEEN_INTERRUPT_CHECKS * BYTES_PER_STEP);
}

/** Lets a host that can see its heap throw a `Failure` before the heap runs out. Gives the former check. */
export function setMemoryCheck(check: MemoryCheck): MemoryCheck {
  const former = memoryCheck;
  memoryCheck = check;
  return former;
}

export function checkMemory(use: MemoryUse = 'state', bytes = 0): void {
  bytesUntilMemoryCheck = BYTES_BETWEEN_MEMORY_CHECKS;
  memoryCheck(use, bytes);
  interruptCheck();
}

/** To be called before about so many bytes of the heap are taken. */
export function reserveMemory(bytes: number, use: MemoryUse = 'work'): void {
  bytesUntilMemoryCheck -= bytes;
  if (bytesUntilMemoryCheck <= 0) checkMemory(use, bytes);
}

function tooLarge(what: string, limit: number, unit: string, hint?: string): Failure {
  return new Failure('limit', `${what} would have more than ${limit.toLocaleString('en-US')} ${unit}`, hint);
}

export function checkSize(size: number): void {
  if (size > MAX_COLLECTION_SIZE) {
    throw tooLarge('a collection', MAX_COLLECTION_SIZE, 'elements', 'filter or aggregate it earlier');
  }
}

export function tooManyDigits(): Failure {
  return tooLarge('a number', MAX_DIGITS, 'digits', 'round it, or compute with Floats');
}

/** Adds one element to a collection that is being built. */
export function push(target: Value[], value: Value): void {
  checkSize(target.length + 1);
  reserveMemory(BYTES_PER_STEP);
  target.push(value);
}

/** To be called before a collection is made in one piece. */
export function reserveElements(size: number): void {
  checkSize(size);
  reserveMemory(8 * size);
}

/** To be called before a text is made. */
export function reserveText(length: number): void {
  if (length > MAX_TEXT_LENGTH) throw tooLarge('a text', MAX_TEXT_LENGTH, 'characters');
  reserveMemory(length);
}

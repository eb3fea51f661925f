import type { Frame } from './scripts.ts';

export function sparkFrame(): Frame {
  throw new Error('unwritten');
}

import { interact } from '../repl/interactive.ts';
import { readEntries } from '../repl/plain.ts';
import { STDERR, STDOUT, terminalAt, understandsEscapes } from './terminal.ts';

export async function repl(file: string | undefined): Promise<number> {
  // With its output sent elsewhere, as by `iql | tee log`, entries are edited on standard error.
  const screen = terminalAt(STDOUT) ?? terminalAt(STDERR);
  return process.stdin.isTTY && understandsEscapes(screen) ? interact(screen, file) : readEntries(file);
}

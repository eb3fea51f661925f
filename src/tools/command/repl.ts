import { openWarehouse } from '../../warehouse/open.ts';
import { warehouseOf } from '../../warehouse/script-folders.ts';
import type { TimeSource } from '../../warehouse/tables/clock.ts';
import { FAILURE, note } from '../output/report.ts';
import { STDERR, STDOUT, terminalAt, understandsEscapes } from '../output/terminal.ts';
import { interact } from '../repl/interactive.ts';
import { readEntries } from '../repl/plain.ts';

export async function repl(file: string | undefined, { db, now }: { db?: string; now?: TimeSource }): Promise<number> {
  const warehouse = await openWarehouse(db ?? warehouseOf(file), { now, notify: note });
  // With its output sent elsewhere, as by `iql | tee log`, entries are edited on standard error.
  const screen = terminalAt(STDOUT) ?? terminalAt(STDERR);
  const isEditable = process.stdin.isTTY && understandsEscapes(screen);
  let isPublished = true;
  const status = await (isEditable ? interact(warehouse, screen, file) : readEntries(warehouse, file)).finally(
    async () => {
      isPublished = await warehouse.flushAndClose();
    },
  );
  return isPublished || process.stdin.isTTY ? status : FAILURE;
}

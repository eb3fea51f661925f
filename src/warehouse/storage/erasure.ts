// Erases deleted values in two steps. A sweep, within a checkpoint's transaction, takes them out of the pages. They are then
// still in SQLite's free space and in its `-wal`, so after the commit the file is vacuumed and the `-wal` emptied.
import type { TableSchema } from '../../core/typed/schema.ts';
import { isBusy } from '../../io/waiting.ts';
import type { Catalog } from '../../language/checker/script.ts';
import type { Clock } from '../tables/clock.ts';
import { aboutFile } from './errors.ts';
import type { WarehouseFile } from './file.ts';
import { Garbage, type Waste } from './garbage.ts';
import type { FileLoader } from './loader.ts';
import { sweep } from './sweep.ts';

/** A writer is at `rest` when it ends or is idle. A checkpoint that is to `erase` sweeps whether or not that is due. */
export type Occasion = 'checkpoint' | 'rest' | 'erase';

export class Erasure {
  /** Goes on from where another process held up the last `finish`, and may be busy again. */
  unfinished: (() => void) | null = null;
  private readonly garbage: Garbage;
  /** The occasion of a sweep that a vacuum has yet to follow. */
  private swept: Occasion | null = null;

  constructor(
    private readonly file: WarehouseFile,
    private readonly loader: FileLoader,
    private readonly clock: Clock,
  ) {
    this.garbage = new Garbage(file);
  }

  /** The last checkpoint has left deleted values for a later sweep. */
  get isPutOff(): boolean {
    return this.garbage.holdsDeleted && this.swept === null;
  }

  /** Comes right after a checkpoint, and sweeps if that is due. It says whether the process must reopen. */
  start(waste: Waste, occasion: Occasion): boolean {
    const { garbage } = this;
    if (!garbage.add(waste, occasion === 'rest') && occasion !== 'erase') return false;
    const hasFreed = sweep(this.loader, this.clock);
    this.swept = hasFreed || garbage.holdsDeleted || occasion === 'erase' ? occasion : null;
    garbage.noteSwept(this.swept !== null);
    return hasFreed;
  }

  /** The checkpoint was not committed. */
  cancel(): void {
    this.swept = null;
  }

  /** Comes after commit number `commit`, and waits for nobody. Only an erasure that was asked for throws, or is left `unfinished`. */
  finish(commit: number): void {
    const { file, swept } = this;
    this.swept = this.unfinished = null;
    if (!swept) return;
    const steps = [
      () => file.vacuum(),
      () => file.emptyWal(),
      () => {
        file.begin(true);
        const head = file.head();
        if (head.commits === commit) this.garbage.noteErased();
        file.commit(head);
        file.flush(true);
      },
    ];
    const goOn = () => {
      try {
        for (; steps.length > 0; steps.shift()) steps[0]();
      } catch (error) {
        file.end();
        throw aboutFile(file.name, error);
      }
    };
    try {
      goOn();
    } catch (error) {
      if (swept !== 'erase') return;
      if (!isBusy(error)) throw error;
      this.unfinished = goOn;
    }
  }
}

/** Whether a name, a table or a column has gone. */
export function dropsAnything(before: Catalog, after: Catalog): boolean {
  const tables = new Map(Array.from(after.declarations.tables.values(), (table) => [table.id, table]));
  const isKept = ({ id, columns }: TableSchema) =>
    columns.every((column) => tables.get(id)?.columns.some((it) => it.id === column.id));
  return before.names.some((_, name) => !after.names.has(name)) || !before.declarations.tables.every(isKept);
}

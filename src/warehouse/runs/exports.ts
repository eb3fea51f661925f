import type { ExportTarget } from '../../core/typed/statement.ts';
import type { Type } from '../../core/typed/type.ts';
import type { Sequence } from '../../core/values/sorting.ts';
import type { Value } from '../../core/values/value.ts';
import type { StagedExports } from '../../io/writers/staging.ts';

/** The exports of the open run. The code that writes files is loaded by the first of them. */
export class Exports {
  private staged: StagedExports | undefined;

  get count(): number {
    return this.staged?.count ?? 0;
  }

  async stage(target: ExportTarget, value: Value | Sequence, type: Type, note?: (line: string) => void): Promise<void> {
    this.staged ??= new (await import('../../io/writers/staging.ts')).StagedExports();
    await this.staged.stage(target, value, type, note);
  }

  discard(keep: number): void {
    this.staged?.discard(keep);
  }

  publish(): Promise<void> | undefined {
    return this.staged?.publish();
  }
}

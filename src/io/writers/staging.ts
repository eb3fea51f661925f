// Exports are written as drafts during a run, and take their targets' places only after it has committed.

import { chmodSync, chownSync, rmSync } from 'node:fs';
import path from 'node:path';
import type { SourceOptions } from '../../core/typed/schema.ts';
import type { ExportTarget } from '../../core/typed/statement.ts';
import type { Type } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { mapped, type Sequence } from '../../core/values/sorting.ts';
import type { Value } from '../../core/values/value.ts';
import { orNull } from '../errors.ts';
import { DraftFolder } from './draft-folder.ts';
import { renameDurably, sync } from './durable.ts';
import { formatOf } from './formats.ts';
import { tabulate } from './tabular.ts';
import {
  explained,
  exportedTwice,
  exportPathOf,
  findTarget,
  refuseReaders,
  type Target,
  unwritable,
} from './target.ts';
import type { Destination, Merger } from './writer.ts';

interface Draft {
  readonly file: string;
  readonly target: string;
  readonly name: string;
  readonly options: SourceOptions;
  readonly merger: Merger | undefined;
}

/** The exports of one run. No target changes before `publish`. */
export class StagedExports {
  private readonly drafts: Draft[] = [];
  /** By the folder of the targets. Each is private, so that nobody reads a draft early. */
  private readonly folders = new Map<string, DraftFolder>();

  get count(): number {
    return this.drafts.length;
  }

  async stage(target: ExportTarget, value: Value | Sequence, type: Type, note?: Destination['note']): Promise<void> {
    const { options, readers = [] } = target;
    const place = exportPathOf(target);
    const { name } = place;
    const { format, gzip } = formatOf(place, target);
    let file: string | undefined;
    try {
      const { write, merger, guard } = await format.load();
      const found = findTarget(place, merger !== undefined);
      const earlier = this.drafts.filter((draft) => draft.target === found.file);
      if (earlier.some((draft) => draft.merger !== merger)) {
        throw unwritable(name, 'this run also exports to it in another format');
      }
      await refuseReaders(found, readers, options.overwrite === true);
      const { columns, rows, cellsOf } = tabulate(value, type);
      await guard?.(found, { options, columns, earlier: earlier.map((draft) => draft.options) });
      if (!merger && earlier.length > 0 && !options.overwrite) throw exportedTwice(name, 'it');
      file = this.folderBeside(found.file).next();
      await write({ columns, rows: mapped(rows, cellsOf) }, { ...place, draft: file, gzip, options, note });
      sync(file, 'r+');
      await merger?.rehearse(file, found.file);
      if (!merger) inheritAccess(file, found);
      this.drafts.push({ file, target: found.file, name, options, merger });
    } catch (error) {
      if (file) rmSync(file, { force: true });
      this.discard(this.count);
      throw explained(name, error);
    }
  }

  /** Removes the drafts after the first `keep`. */
  discard(keep = 0): void {
    for (const { file } of this.drafts.splice(keep)) rmSync(file, { force: true });
    for (const [parent, folder] of this.folders) {
      if (this.drafts.some(({ target }) => path.dirname(target) === parent)) continue;
      this.folders.delete(parent);
      folder.remove();
    }
  }

  /** A target that has become unwritable since `stage` stays as it was, and does not hold up the others. */
  async publish(): Promise<void> {
    const errors: unknown[] = [];
    for (const draft of this.drafts) {
      try {
        await moveIntoPlace(draft);
      } catch (error) {
        errors.push(explained(draft.name, error));
      }
    }
    this.discard();
    if (errors.length === 0) return;
    const messages = errors.map((error) => (error as Error).message).join('; ');
    throw new Failure('unpublished-export', messages, 'the run itself is committed: repeat only the export');
  }

  private folderBeside(target: string): DraftFolder {
    const parent = path.dirname(target);
    const folder = this.folders.get(parent) ?? new DraftFolder(parent);
    this.folders.set(parent, folder);
    return folder;
  }
}

async function moveIntoPlace({ file, target, merger }: Draft): Promise<void> {
  if (merger && (await merger.merge(file, target))) return;
  renameDurably(file, target);
}

function inheritAccess(draft: string, { replaced }: Target): void {
  if (!replaced) return;
  // A user can give a file only to a group that they are in.
  orNull(() => chownSync(draft, process.geteuid?.() === 0 ? replaced.uid : -1, replaced.gid));
  chmodSync(draft, replaced.mode & 0o777);
}

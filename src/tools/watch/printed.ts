// Changes are printed after their commit, so a crash can lose them, and nobody prints those made while no watch runs.
// Each watch names the last commit that it has printed, in a file of its own in a folder beside the warehouse. The next
// watch of that script takes the file over, and can say that commits were missed.
//
// If several watches of one script have ended, nothing shows which of them is starting again. So all their marks count,
// and it takes over the latest. The earliest then stays until the last of them is back.

import {
  closeSync,
  constants,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeSync,
} from 'node:fs';
import path from 'node:path';
import { crc32 } from 'node:zlib';
import { orNull } from '../../io/errors.ts';
import type { CommitId } from '../../warehouse/feed/commit-ids.ts';

/** Every id fills this many characters, so that one write replaces another. */
const WIDTH = 20;
/** The process in a mark's name, once that has ended in order. */
const ENDED = 0;

export class PrintedMark {
  /** What the earlier watches left that this one may be continuing, in ascending order. */
  readonly former: readonly CommitId[];
  readonly folder: string;
  /** Whether this watch has taken over one of those. */
  readonly isInherited: boolean;
  private readonly script: string;
  private readonly id = Math.random().toString(36).slice(2);
  private commit: CommitId | null = null;

  constructor(warehouse: string, script: string) {
    this.folder = `${warehouse}-printed`;
    this.script = String(crc32(path.relative(path.dirname(warehouse), script)));
    orNull(() => mkdirSync(this.folder));
    const ended = (orNull(() => readdirSync(this.folder)) ?? [])
      .filter((name) => !isRunning(Number(name.split('-')[1])))
      .flatMap((name) => {
        const file = path.join(this.folder, name);
        const text = orNull(() => readFileSync(file, 'latin1'));
        return text ? { file, isOwn: name.startsWith(`${this.script}-`), commit: Number(text) } : [];
      })
      .sort((a, b) => a.commit - b.commit);
    const own = ended.filter(({ isOwn }) => isOwn);
    // A script that has no mark may have been renamed.
    this.former = (own.length > 0 ? own : ended).map(({ commit }) => commit);
    this.isInherited = own.toReversed().some(({ file }) => this.moved(file, process.pid));
  }

  /** If the mark cannot be written it stays behind, and the next watch warns needlessly. */
  set(commit: CommitId): void {
    if (commit === this.commit) return;
    this.commit = commit;
    // A watch in another container may have taken this one for ended, and moved its file.
    const descriptor = orNull(() => openSync(this.fileOf(process.pid), constants.O_WRONLY | constants.O_CREAT));
    if (descriptor === null) return;
    orNull(() => writeSync(descriptor, String(commit).padEnd(WIDTH), 0));
    closeSync(descriptor);
  }

  /** A warehouse whose `latest` commit is 0 was never made, and gets nothing beside it. */
  close(latest: CommitId): void {
    if (latest !== 0) return void this.moved(this.fileOf(process.pid), ENDED);
    orNull(() => rmSync(this.fileOf(process.pid)));
    orNull(() => rmdirSync(this.folder));
  }

  /** Of two watches that start at once, only one can move a file. */
  private moved(file: string, process: number): boolean {
    return orNull(() => renameSync(file, this.fileOf(process))) !== null;
  }

  private fileOf(process: number): string {
    return path.join(this.folder, `${this.script}-${process}-${this.id}`);
  }
}

/** In a container, a watch may well have the id that its forerunner had. */
function isRunning(id: number): boolean {
  return id > ENDED && id !== process.pid && orNull(() => process.kill(id, 0)) !== null;
}

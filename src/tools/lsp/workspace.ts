import { setImmediate as nextTurn } from 'node:timers/promises';
import { LSPErrorCodes, ResponseError } from 'vscode-languageserver';
import { Sampler } from '../../io/readers/sampler.ts';
import { ViewMemory } from '../../language/checker/view-memory.ts';
import { Analysis } from './analysis.ts';
import { Disk } from './disk.ts';
import { Script } from './scripts.ts';
import { Sources } from './sources.ts';

/** How long a whole check goes on before it lets a keystroke in. */
const SLICE_MS = 5;

export function outdated(): ResponseError {
  return new ResponseError(LSPErrorCodes.ContentModified, 'the document has changed');
}

/** The open scripts and their analyses. A script in a project, or one that an open script includes, is checked only as a part of that. */
export class Workspace {
  /** The folder for the paths in documents that have no file. */
  folder = process.cwd();
  /** The folders that the editor has open. */
  roots: readonly string[] = [];
  /** By URI. */
  readonly open = new Map<string, Script>();
  private readonly sampler = new Sampler();
  private readonly disk = new Disk();
  /** By the URI of a root. */
  private readonly memories = new Map<string, ViewMemory>();
  /** The latest check that uses a memory. */
  private remembering: Promise<unknown> = Promise.resolve();
  private analyses: readonly Analysis[] = [];
  /** The identities of the scripts that have changed since `analyses`. */
  private changed = new Set<string>();
  private updating: Promise<void> | null = null;

  setText(uri: string, text: string): void {
    const script = this.open.get(uri)?.withText(text) ?? Script.inEditor(uri, text, this.folder);
    if (!this.open.has(uri)) this.filesChanged();
    this.open.set(uri, script);
    this.changed.add(script.identity);
  }

  close(uri: string): void {
    this.filesChanged();
    this.open.delete(uri);
    this.analyses = this.analyses.filter(({ root }) => root.uri !== uri);
  }

  /** Any script may now find other things on disk. */
  filesChanged(): void {
    this.disk.forget();
    this.checkAllAgain();
  }

  /** Looks for scripts that have come, gone or changed in folders, which not every editor reports. Says if any has. */
  noticeChanges(): boolean {
    const hasChanged = this.disk.refresh();
    if (hasChanged) this.checkAllAgain();
    return hasChanged;
  }

  private checkAllAgain(): void {
    for (const { identity } of this.open.values()) this.changed.add(identity);
  }

  /** Quick analyses that together cover the open scripts. */
  async current(): Promise<readonly Analysis[]> {
    while (this.updating || this.changed.size > 0) {
      this.updating ??= this.update().finally(() => {
        this.updating = null;
      });
      await this.updating;
    }
    return this.analyses;
  }

  /** The analysis with no view skipped. It fails as outdated once one of its scripts has changed. */
  whole(analysis: Analysis): Promise<Analysis> {
    let sliceStart = performance.now();
    return analysis.whole(async () => {
      if (performance.now() - sliceStart < SLICE_MS) return;
      await nextTurn();
      if (!(await this.current()).includes(analysis)) throw outdated();
      sliceStart = performance.now();
    });
  }

  /** What a check can read: the open scripts, with `edited` in place of their originals, and files on disk. */
  sources(edited: readonly Script[] = []): Sources {
    return new Sources([...this.open.values(), ...edited], this.disk, this.sampler);
  }

  /** A memory serves one check at a time, so `check` waits for its turn. */
  withMemory<Result>({ uri }: Script, check: (memory: ViewMemory) => Promise<Result>): Promise<Result> {
    const memory = this.memories.get(uri) ?? new ViewMemory();
    this.memories.set(uri, memory);
    const result = this.remembering.then(() => check(memory));
    this.remembering = result.catch(() => {});
    return result;
  }

  /** The projects that have an open script, one inside another first. */
  private projects(sources: Sources): Script[] {
    const open = [...this.open.values()];
    const folders = new Set(open.flatMap(({ path }) => (path && this.disk.projectOf(path)) ?? []));
    return [...folders]
      .sort((one, other) => other.length - one.length)
      .map((folder) => sources.folder(folder))
      .filter(({ members }) => open.some((script) => members?.includes(script)));
  }

  private async update(): Promise<void> {
    const changed = [...this.changed];
    this.changed = new Set();
    const earlier = new Map(this.analyses.map((analysis) => [analysis.root.uri, analysis]));
    const sources = this.sources();
    // Scripts that were roots last time go first, which mostly spares checking the included ones alone.
    const scripts = [...this.open.values()].sort((a, b) => Number(earlier.has(b.uri)) - Number(earlier.has(a.uri)));
    let analyses: Analysis[] = [];
    for (const root of [...this.projects(sources), ...scripts]) {
      if (analyses.some(({ scripts }) => scripts.get(root.identity) === root)) continue;
      const old = earlier.get(root.uri);
      const analysis =
        old && !changed.some((identity) => old.scripts.has(identity))
          ? old
          : await this.withMemory(root, (memory) => Analysis.of(root, sources, { memory })).catch((error) =>
              Analysis.refused(root, 'internal', `internal error: ${error}`),
            );
      analyses = [...analyses.filter((it) => analysis.scripts.get(it.root.identity) !== it.root), analysis];
    }
    for (const uri of this.memories.keys())
      if (!analyses.some(({ root }) => root.uri === uri)) this.memories.delete(uri);
    this.analyses = analyses;
  }
}

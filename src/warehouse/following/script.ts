import { join, resolve } from 'node:path';
import { isLive } from '../../core/typed/schema.ts';
import { orNull } from '../../io/errors.ts';
import { schemaFiles } from '../../io/readers/schema.ts';
import type { Binding, Catalog } from '../../language/checker/script.ts';
import { includedScript, readScript } from '../script-files.ts';
import { isFolder, PROJECT_FILE, scriptsIn } from '../script-folders.ts';
import type { Output, RunOptions, Watcher } from '../warehouse.ts';
import type { FollowHost } from './host.ts';
import { Backoff, hasCode } from './problems.ts';
import { type Committed, remaining } from './remaining.ts';
import { Debounce, stampOf } from './stamps.ts';

/** An edit that fails for one of these may work later just as it is. */
const PASSING = ['connection', 'warehouse-busy', 'missing-file', 'empty-folder'];

/** Runs a script, and runs it again when it, a file that it includes, or the list of a schema's files changes. */
export class FollowedScript {
  private committed: Committed = new Map();
  private paths: string[] = [];
  private readonly text = new Debounce(null);
  /** The stamp of the text that last ran without failing. */
  private goodText: string | null = null;
  private readonly members = new Debounce(null);
  /** The last run failed. It is tried again if the cause may pass. */
  private backoff: Backoff | null = null;
  private retries = false;

  constructor(
    private readonly path: string,
    private readonly bindings: readonly Binding[] | undefined,
    private readonly host: FollowHost,
    private readonly watcher: () => Watcher,
  ) {}

  /** Throws what the run throws. */
  async start(): Promise<void> {
    await this.run('starts', this.host.print);
  }

  /** Gives a function that runs the script again if that is needed, and otherwise null. */
  async look(catalog: Catalog): Promise<(() => Promise<void>) | null> {
    if (this.paths.length === 0) return null;
    const stamp = this.paths.map(stampOfScript).join('\0');
    if (this.text.isReady(stamp)) {
      this.backoff = null;
      return () => this.runAgain(true);
    }
    if (stamp !== this.text.taken) return null;
    if (this.backoff && this.retries && Date.now() >= this.backoff.retryAt) return () => this.runAgain(true);
    const members = await membersOf(catalog);
    const contents = stampOf(members);
    // A new file that could not be read is tried again when it changes.
    const listing = () => members.join('\0') + (this.backoff ? contents : '');
    this.members.taken ??= withTables(members, catalog).join('\0') + (this.backoff ? contents : '');
    if (!this.members.isReady(listing())) return null;
    return async () => {
      await this.runAgain(false);
      this.members.taken = listing();
    };
  }

  /** To be called when a failing source works again, since that may be why the last edit failed. */
  sourceMended(): void {
    this.retries = true;
  }

  private async runAgain(prints: boolean): Promise<void> {
    const { host } = this;
    const outputs: Output[] = [];
    try {
      await this.run('edit', (output) => void (prints && outputs.push(output)));
      this.backoff = null;
      host.ranAgain?.(null);
    } catch (error) {
      host.ranAgain?.({ error, isEdited: this.text.taken !== this.goodText });
      this.backoff ??= new Backoff();
      this.retries = hasCode(error, PASSING);
      if (this.backoff.failed(error)) host.complain(error);
      return;
    } finally {
      this.members.taken = null;
    }
    host.report(`Ran ${this.path} again.`);
    for (const output of outputs) await host.print(output);
  }

  private async run(watch: 'starts' | 'edit', print: (output: Output) => void | Promise<void>): Promise<void> {
    const { host, bindings } = this;
    // Each file is stamped before it is read, so that no edit is missed. A pipe can be read only once.
    const stamps = new Map<string, string>();
    const note = (path: string) => void stamps.set(path, stamps.get(path) ?? stampOfScript(path));
    let { committed } = this;
    let notes: string[] = [];
    const scripts: RunOptions['scripts'] = {
      watch,
      include(path, folder) {
        note(resolve(folder, path));
        return includedScript(path, folder);
      },
      select: (all) => {
        const next = remaining(all, this.committed);
        ({ committed, notes } = next);
        return next.script;
      },
    };
    let isPipe = false;
    try {
      note(resolve(this.path));
      const script = readScript(this.path);
      isPipe = script.identity === null;
      await host.write((warehouse) =>
        warehouse.run([script], { bindings, scripts, print, report: host.report, watcher: this.watcher() }),
      );
      this.committed = committed;
      for (const line of notes) host.report(line);
    } finally {
      if (isPipe) stamps.clear();
      this.paths = [...stamps.keys()];
      this.text.taken = [...stamps.values()].join('\0');
    }
    this.goodText = this.text.taken;
  }
}

/** A folder's own stamp would miss edits, and would change with each export or commit into it. */
function stampOfScript(path: string): string {
  return stampOf(isFolder(path) ? [join(path, PROJECT_FILE), ...(orNull(() => scriptsIn(path)) ?? [])] : [path]);
}

/** The paths of the files of every schema that reads a folder or a glob. */
async function membersOf({ schemas }: Catalog): Promise<string[]> {
  const paths: string[] = [];
  for (const definition of schemas.definitions.values()) {
    if (definition.kind !== 'base' || !definition.source || isLive(definition)) continue;
    const files = await schemaFiles(definition.source).catch(() => []);
    for (const { file, isMember } of files) if (isMember) paths.push(file.path);
  }
  return paths;
}

function withTables(paths: readonly string[], { declarations }: Catalog): string[] {
  const read = new Set(
    Array.from(declarations.tables.values(), ({ source }) => source && resolve(source.folder, source.path)),
  );
  return paths.filter((path) => read.has(path));
}

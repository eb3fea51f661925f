import { statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../core/values/failure.ts';
import { orNull } from '../../io/errors.ts';
import { projectFolderAbove, projectIn, scriptsIn } from '../../warehouse/script-folders.ts';
import { Script } from './scripts.ts';

/** What a folder held when it was listed. */
export interface Listing {
  /** By path. */
  readonly scripts: ReadonlyMap<string, Script>;
  readonly project?: string;
  /** Why its `iql.json`, or some of its scripts, could not be read. */
  readonly failures: readonly Failure[];
}

/**
 * Scripts and folders as they are on disk. An unchanged file stays one `Script`, and so is parsed once. A folder is
 * remembered until `refresh`, so that a keystroke does not go over its files.
 */
export class Disk {
  private files = new Map<string, { readonly stamp: string; readonly script: Script }>();
  private readonly listings = new Map<string, Listing>();
  /** By the path of a file. */
  private readonly projects = new Map<string, string | null>();

  script(path: string): Script {
    const stats = orNull(() => statSync(path));
    const stamp = `${stats?.ino} ${stats?.size} ${stats?.mtimeMs} ${stats?.ctimeMs}`;
    const known = this.files.get(path);
    if (known?.stamp === stamp) return known.script;
    this.files.delete(path);
    const script = Script.onDisk(path);
    this.files.set(path, { stamp, script });
    return script;
  }

  listing(folder: string): Listing {
    const listing = this.listings.get(folder) ?? this.list(folder);
    this.listings.set(folder, listing);
    return listing;
  }

  /** The folder of the project that a file lies in. */
  projectOf(path: string): string | null {
    if (!this.projects.has(path)) this.projects.set(path, projectFolderAbove(path));
    return this.projects.get(path) ?? null;
  }

  /** Looks again at the folders that have been asked about, and says whether anything in them has changed. */
  refresh(): boolean {
    let hasChanged = false;
    for (const [path, project] of this.projects) {
      this.projects.set(path, projectFolderAbove(path));
      hasChanged ||= this.projects.get(path) !== project;
    }
    for (const [folder, before] of this.listings) {
      const after = this.list(folder);
      this.listings.set(folder, after);
      hasChanged ||= !isSame(before, after);
    }
    return hasChanged;
  }

  /** Has all be looked at again when it is next asked for, and lets go of the files that no folder had. */
  forget(): void {
    const listed = new Set([...this.listings.values()].flatMap(({ scripts }) => [...scripts.keys()]));
    if (this.listings.size > 0) this.files = new Map([...this.files].filter(([path]) => listed.has(path)));
    this.listings.clear();
    this.projects.clear();
  }

  private list(folder: string): Listing {
    const failures: Failure[] = [];
    const attempt = <T>(read: () => T): T | undefined => {
      try {
        return read();
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        failures.push(error);
        return undefined;
      }
    };
    const project = attempt(() => projectIn(folder))?.name;
    const scripts = new Map<string, Script>();
    for (const path of attempt(() => scriptsIn(folder)) ?? []) attempt(() => scripts.set(path, this.script(path)));
    return { scripts, project, failures };
  }
}

function isSame(one: Listing, other: Listing): boolean {
  const messages = ({ failures }: Listing) => failures.map(({ message }) => message);
  return (
    one.scripts.size === other.scripts.size &&
    [...one.scripts].every(([path, script]) => other.scripts.get(path) === script) &&
    isDeepStrictEqual(messages(one), messages(other))
  );
}

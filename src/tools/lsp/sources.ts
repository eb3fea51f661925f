import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { Sampler } from '../../io/readers/sampler.ts';
import { isFolder, isPassedOver } from '../../warehouse/script-folders.ts';
import type { Disk } from './disk.ts';
import { identityOf, LONGEST_SCRIPT, Script } from './scripts.ts';

/** What a check can read: the editor's buffers, and otherwise what is on disk. */
export class Sources {
  /** By identity. */
  private readonly buffers: ReadonlyMap<string, Script>;

  /** Of two buffers for one file, the later counts. */
  constructor(
    buffers: readonly Script[],
    private readonly disk: Disk,
    readonly sampler: Sampler,
  ) {
    this.buffers = new Map(buffers.map((script) => [script.identity, script]));
  }

  readonly include = (written: string, folder: string): Script => {
    const path = resolve(folder, written);
    if (!isFolder(path)) return this.buffers.get(identityOf(path)) ?? this.disk.script(path);
    const script = this.folder(path);
    if (script.failures.length > 0) throw script.failures[0];
    return script;
  };

  /** The script's project, or else the script itself. */
  rootOf(script: Script): Script {
    const project = script.path && this.disk.projectOf(script.path);
    return project ? this.folder(project) : script;
  }

  /** The root of an earlier check, with the texts that these sources have. */
  again(root: Script): Script {
    return root.members ? this.folder(root.folder) : (this.buffers.get(root.identity) ?? root);
  }

  /** A buffer that has no file yet is a member, if saving it would make it one. */
  folder(path: string): Script {
    const { scripts, project, failures } = this.disk.listing(path);
    const members = new Map(Array.from(scripts, ([at, script]) => [at, this.buffers.get(script.identity) ?? script]));
    const listed = new Set(members.values());
    for (const buffer of this.buffers.values())
      if (buffer.path && !listed.has(buffer) && isScriptOf(path, buffer.path)) members.set(buffer.path, buffer);
    const inOrder = [...members.keys()].sort().map((at) => members.get(at) as Script);
    return Script.ofFolder(
      path,
      inOrder.filter(({ text }) => text.length <= LONGEST_SCRIPT),
      project,
      failures.filter(({ code }) => code !== 'no-script' || members.size === 0),
    );
  }
}

function isScriptOf(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return path.endsWith('.iql') && !isAbsolute(way) && !way.split(sep).some(isPassedOver);
}

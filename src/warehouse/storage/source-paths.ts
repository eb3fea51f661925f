// A source is stored with its way from the warehouse, so that the two can be moved or copied together.
//
// The way starts at the deepest folder that holds both, whatever the script's own folder and spelling. So a script in
// `.` that reads `prod/s.csv` into `prod/w.iqldb` stores the way `s.csv`, and a copy in `stage/` reads `stage/s.csv`.
//
// An absolute path holds only if the new place has no such source. A script that runs again names the sources anew.

import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, normalize, relative, resolve, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { orNull } from '../../io/errors.ts';
import type { SavedSource, Way } from '../../language/checker/saved/form.ts';

const WILDCARDS = /\*+|\?|\[.*?\]|\{.*?\}/;

/** Make a new one each time a catalog is saved or restored, since it remembers where symbolic links lead. */
export class SourcePaths {
  /** Some source that it has restored is no longer where its script said. */
  hasMoved = false;
  /** The warehouse's folder as its path names it, and as it is without links. */
  private readonly named: string;
  private readonly real: string;
  private readonly reals = new Map<string, string>();

  constructor(warehouse: string) {
    this.named = dirname(warehouse);
    this.real = existsSync(warehouse) ? dirname(this.realOf(warehouse)) : this.realOf(this.named);
  }

  readonly save = (source: SavedSource): SavedSource => ({
    ...source,
    folder: portable(relative(this.named, resolve(source.folder))),
    way: source.env || source.options.format === 'postgres' ? undefined : this.wayTo(source),
  });

  readonly restore = ({ way, ...saved }: SavedSource): SavedSource => {
    const written = { ...saved, folder: resolve(this.named, saved.folder) };
    if (!way || isDeepStrictEqual(way, this.wayTo(written))) return written;
    const folder = resolve(way.isThroughLink ? this.named : this.real, way.folder);
    // An absolute path still holds for a warehouse that has been moved without its source.
    if (isAbsolute(saved.path) && !hasMatch(folder, way.path.split('/'))) return written;
    this.hasMoved = true;
    return { ...saved, folder, path: way.path };
  };

  /** If the path through a symbolic link is the shorter way to the source, that is the one that is stored. */
  private wayTo({ folder, path }: SavedSource): Way {
    const whole = resolve(folder, path);
    const real = descent(whole, (above) => this.realOf(above), this.real);
    const named = descent(whole, (above) => above, this.named);
    const isThroughLink = named.segments.length < real.segments.length;
    const { climb, segments } = isThroughLink ? named : real;
    // Only what the script wrote as the path is a pattern.
    const written = normalize(path).split(sep);
    const inFolder = Math.max(0, segments.length - written.filter((segment) => !/^\.{0,2}$/.test(segment)).length);
    return {
      folder: portable(join(climb, ...segments.slice(0, inFolder))),
      path: segments.slice(inFolder).join('/') || '.',
      ...(isThroughLink && { isThroughLink }),
    };
  }

  private realOf(place: string): string {
    const real = this.reals.get(place) ?? orNull(() => realpathSync.native(place)) ?? place;
    this.reals.set(place, real);
    return real;
  }
}

/** The way up from `start` to the deepest folder of `place` that holds it, and the segments from there down to `place`. */
function descent(
  place: string,
  identify: (folder: string) => string,
  start: string,
): { climb: string; segments: string[] } {
  for (let above = place; ; above = dirname(above)) {
    const climb = relative(start, identify(above));
    if (climb.split(sep).every((segment) => segment === '..' || segment === '') || above === dirname(above))
      return { climb, segments: relative(above, place).split(sep).filter(Boolean) };
  }
}

/** Whether there is anything at the segments of a path, taking each wildcard for any text. */
function hasMatch(folder: string, segments: readonly string[]): boolean {
  const [segment, ...rest] = segments;
  if (existsSync(join(folder, ...segments))) return true;
  if (segment === undefined) return false;
  if (!WILDCARDS.test(segment)) return hasMatch(join(folder, segment), rest);
  const literals = segment.split(WILDCARDS).map((text) => text.replace(/\W/g, '\\$&'));
  const pattern = new RegExp(`^${literals.join('.*')}$`, 's');
  try {
    const entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => pattern.test(name));
    if (segment !== '**') return entries.some(({ name }) => hasMatch(join(folder, name), rest));
    return (
      hasMatch(folder, rest) || entries.some((it) => it.isDirectory() && hasMatch(join(folder, it.name), segments))
    );
  } catch {
    return false;
  }
}

function portable(path: string): string {
  return path.split(sep).join('/');
}

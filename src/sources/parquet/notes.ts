// What a Parquet schema cannot say about a type, an export notes in the file's key-value metadata.
import type { FileMetaData, KeyValue } from 'hyparquet';
import type { Type } from '../../core/type.ts';

const KEY = 'iql.types';

/** By `noteKey`. A note is one of `tuple`, `bag`, `decimal` (no fixed scale) or nothing, and then `?` if nullable. */
export type Notes = ReadonlyMap<string, string>;

/** The path is the names of the schema's elements below its root. */
export function noteKey(path: readonly string[]): string {
  return JSON.stringify(path);
}

export function noteOn(type: Type): string {
  const isTuple = type.kind === 'struct' && !type.names;
  const isNoted = type.kind === 'bag' || (type.kind === 'decimal' && type.scale === null);
  return (isTuple ? 'tuple' : isNoted ? type.kind : '') + (type.nullable ? '?' : '');
}

export function writeNotes(notes: Notes): KeyValue[] {
  return [{ key: KEY, value: [...notes].map(([key, note]) => `${key}\t${note}`).join('\n') }];
}

export function readNotes({ key_value_metadata: entries }: FileMetaData): Notes {
  const lines = entries?.find(({ key }) => key === KEY)?.value?.split('\n') ?? [];
  return new Map(lines.map((line) => line.split('\t', 2) as [string, string]));
}

// A declared `id` takes a field `_id`, unless the two are twins: some file has both. Rows differ in their fields, so
// finding that out takes a further pass, which is put off until a row has a nearly equal name and lacks the exact one.

import { looseName } from '../../../core/diagnostics/suggest.ts';
import { isCollection, type Type } from '../../../core/typed/type.ts';
import type { DataFile } from '../../files.ts';
import { pathTo } from '../census.ts';
import type { Input, SourceColumn } from '../format.ts';
import { type Datum, Fields } from '../nested/datum.ts';
import type { IsTwin } from '../nested/matcher.ts';
import { utf8Chunks } from '../text-stream.ts';

type EachRow = (file: DataFile, input: Input, visit: (fields: Fields) => void) => Promise<void>;

const UNSETTLED = Symbol('unsettled');

/**
 * Runs `pass`. If that asks whether a name is a twin before the answer is known, it is broken off and run again: first
 * after a quick search of the text for the exact names, and if that does not settle it, after parsing every row.
 */
export async function withTwins<T>(
  input: Input,
  columns: readonly SourceColumn[],
  eachRow: EachRow,
  pass: (isTwin: IsTwin) => Promise<T>,
): Promise<T> {
  const declared = columns.filter(({ inferred }) => !inferred);
  let unwritten: ReadonlySet<string> | undefined;
  let twins: ReadonlySet<string> | undefined;
  const isTwin: IsTwin = (within, exact, name, isBeside) => {
    if (isBeside || unwritten?.has(exact)) return isBeside;
    if (!twins) throw UNSETTLED;
    return twins.has(pathTo(within, name));
  };
  for (;;) {
    try {
      return await pass(isTwin);
    } catch (error) {
      if (error !== UNSETTLED) throw error;
      input.recorder?.entangle();
      if (unwritten) twins = await twinsIn(input, declared, eachRow);
      else unwritten = await notInText(input, namesIn(declared));
    }
  }
}

function namesIn(columns: readonly SourceColumn[]): string[] {
  return columns.flatMap(({ name, type }) => [name, ...namesIn(fieldsOf(type))]);
}

/** The fields of a record, or of the records in a collection or tuple. */
function fieldsOf(type: Type): SourceColumn[] {
  if (isCollection(type)) return fieldsOf(type.element);
  if (type.kind !== 'struct') return [];
  return type.names?.map((name, i) => ({ name, type: type.fields[i] })) ?? type.fields.flatMap(fieldsOf);
}

/** Names that no file can have as a key. Searching the text is many times quicker than parsing it. */
async function notInText(input: Input, names: readonly string[]): Promise<Set<string>> {
  // Writers of JSON escape none of these characters, or do so as `\u0030` to `\u007a`.
  const absent = new Set(names.filter((name) => /^\w+$/.test(name)));
  const overlap = Math.max(0, ...Array.from(absent, ({ length }) => length)) + '\\u0000'.length;
  try {
    for (const file of input.files) {
      let [text, bytes] = ['', 0];
      for await (const chunk of utf8Chunks(file, input)) {
        if (input.sample && bytes >= input.sample.bytes) break;
        bytes += chunk.length;
        text = text.slice(-overlap) + chunk.toString('latin1');
        if (text.includes('\\u00') && /\\u00(?:3\d|[4-7])/.test(text)) absent.clear();
        if (absent.size === 0) return absent;
        for (const [key] of text.matchAll(new RegExp(`"(?:${[...absent].join('|')})"`, 'g')))
          absent.delete(key.slice(1, -1));
      }
    }
  } catch {
    // The pass that parses the file reports the fault, with its line.
    absent.clear();
  }
  return absent;
}

async function twinsIn(input: Input, declared: readonly SourceColumn[], eachRow: EachRow): Promise<Set<string>> {
  const twins = new Set<string>();
  for (const file of input.files) {
    const spellings = new FieldSpellings(declared, '');
    await eachRow(file, input, (fields) => spellings.add(fields));
    for (const path of spellings.twins()) twins.add(path);
  }
  return twins;
}

interface Spelled {
  readonly name: string;
  readonly spellings: Set<string>;
  readonly inner: FieldSpellings | undefined;
}

/** The names that one file has for the declared fields of a record. */
class FieldSpellings {
  private readonly fields: readonly Spelled[];
  private readonly matches = new WeakMap<readonly string[], (readonly Spelled[])[]>();

  constructor(
    declared: readonly SourceColumn[],
    private readonly within: string,
  ) {
    this.fields = declared.map(({ name, type }) => {
      const inner = fieldsOf(type);
      return { name, spellings: new Set(), inner: inner[0] && new FieldSpellings(inner, pathTo(within, name)) };
    });
  }

  add(datum: Datum): void {
    if (Array.isArray(datum)) for (const element of datum) this.add(element);
    if (!(datum instanceof Fields)) return;
    const matches = this.matches.get(datum.names) ?? this.match(datum.names);
    for (let i = 0; i < matches.length; i++) for (const { inner } of matches[i]) inner?.add(datum.values[i]);
  }

  *twins(): Iterable<string> {
    for (const { name, spellings, inner } of this.fields) {
      if (spellings.has(name)) for (const spelling of spellings) yield pathTo(this.within, spelling);
      yield* inner?.twins() ?? [];
    }
  }

  private match(names: readonly string[]): (readonly Spelled[])[] {
    const matches = names.map((name) => this.fields.filter((field) => looseName(field.name) === looseName(name)));
    for (const [i, fields] of matches.entries()) for (const { spellings } of fields) spellings.add(names[i]);
    this.matches.set(names, matches);
    return matches;
  }
}

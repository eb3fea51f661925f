import { looseName } from '../../../core/diagnostics/suggest.ts';
import { Failure } from '../../../core/values/failure.ts';
import type { DataFile } from '../../files.ts';
import { failureAt } from '../../messages.ts';
import { passingOver, setAside } from '../../rejects.ts';
import type { Format, Input, SourceColumn } from '../format.ts';
import { rowConverter } from '../nested/convert.ts';
import { Fault, Fields, jsonText } from '../nested/datum.ts';
import { Matcher } from '../nested/matcher.ts';
import { FieldNames } from '../renames.ts';
import { BrokenText, MAX_ROW_BYTES, utf8Chunks } from '../text-stream.ts';
import { FieldProfile, type Inference } from './infer.ts';
import { arraysIn, JsonRows } from './rows.ts';
import { withTwins } from './twins.ts';
import { offerRows, type PathWalker } from './walk.ts';

type Visit = (fields: Fields, line: number, isInArray: boolean) => void;

/** An array of objects, one object, or several in turn, as in JSON Lines. */
export const json: Format = {
  async describe(input, declared, inferRest) {
    const columns = [...declared, ...(inferRest ? await inferColumns(input, declared) : [])];
    if (columns.length > 0 || input.recorder?.isPartial) return columns;
    const message = 'the file has no fields, so no column can be inferred';
    throw failureAt(input.files[0].name, 1, 'empty-file', message, 'declare the columns');
  },

  read(input, columns, row) {
    const at = { file: '', line: 0 };
    let passed = 0;
    return withTwins(input, columns, eachRow, async (isTwin) => {
      let met = 0;
      // `withTwins` may start the pass again. The rows that an earlier pass has given must not be given twice.
      const isNew = () => {
        passed = Math.max(passed, ++met);
        return met === passed;
      };
      const badLine: Input['reject'] = input.reject && ((line) => isNew() && input.reject?.(line));
      for (const file of input.files) {
        at.file = file.name;
        input.recorder?.begin(file);
        let isFirst = true;
        const projection = input.assembly.projectionOf(file, null, { columns, row });
        const convert = rowConverter(projection.columns, { ...input, at, isTwin });
        const visit: Visit = (fields, line, isInArray) => {
          if (!isNew()) return;
          at.line = line;
          if (isFirst) {
            isFirst = false;
            const mayWrap = file.format === 'json' && !isInArray && (met === 1 || input.recorder);
            const refusal = mayWrap ? wrapperRefusal(fields, projection.columns, input) : null;
            input.recorder?.teach(file, refusal?.hint ?? '');
            if (refusal && met === 1) throw refusal;
          }
          projection.row(convert(fields));
        };
        const deadEnd: PathWalker['deadEnd'] = (line, text) =>
          isNew() && input.tally?.add('withoutRows', { file: file.name, line, text });
        await eachRow(file, input, visit, badLine, () => null, deadEnd);
      }
    });
  },
};

function inferColumns(input: Input, declared: readonly SourceColumn[]): Promise<SourceColumn[]> {
  return withTwins(input, declared, eachRow, async (isTwin) => {
    const inference: Inference = { options: input.options, file: '', line: 0, fieldCount: 0 };
    const profile = new FieldProfile(inference, null);
    const matcher = new Matcher(declared, isTwin);
    for (const file of input.files) {
      inference.file = file.name;
      // A file's lesson must not depend on the files before it, so one of several gets a profile of its own too.
      const isAlone = !input.recorder || file.member === undefined;
      const own = isAlone ? profile : new FieldProfile({ ...inference, fieldCount: 0 }, null);
      const visit: Visit = (fields, line) => {
        inference.line = line;
        const positions = matcher.positionsIn(fields.names);
        profile.addFields(fields, positions);
        if (!isAlone) own.addFields(fields, positions);
      };
      await eachRow(file, input, visit, undefined, () => own.knowledge());
      input.recorder?.teach(file, own.knowledge());
    }
    return profile.columns().map((column) => ({ ...column, inferred: true }));
  });
}

/** The refusal of an object such as `{"data": […]}` as a row, if the objects inside it have more of the declared fields. */
function wrapperRefusal(fields: Fields, columns: readonly SourceColumn[], { options }: Input): Failure | null {
  const declared = columns.filter(({ inferred }) => !inferred).map(({ name }) => looseName(name));
  const countIn = (names: Iterable<string>) =>
    Array.from(names, looseName).filter((it) => declared.includes(it)).length;
  const own = countIn(fields.names);
  if (own >= declared.length) return null;
  const arrays = [...arraysIn(Buffer.from(jsonText(fields)), options.rows ?? '')];
  const inArrays = arrays.filter(([, keys]) => countIn(keys) > own).map(([path]) => path);
  // Some files have each row under its id, and no array.
  const keyed = own === 0 ? keyedRows(fields, options.rows ? `${options.rows}.` : '', (keys) => countIn(keys) > 0) : [];
  const hint = offerRows(inArrays.length > 0 ? inArrays : keyed);
  if (!hint) return null;
  const message = 'this object lacks declared fields that the objects inside it have';
  return new Failure('missing-column', message, `${hint}; if it is a row itself, add \`format: 'jsonl'\``);
}

/** The paths to the objects inside this one that `isRow` takes. `path` leads here, and ends in a dot. */
function keyedRows({ names, values }: Fields, path: string, isRow: (keys: readonly string[]) => boolean): string[] {
  const inner = names.flatMap((name, i) => (values[i] instanceof Fields ? [[name, values[i]] as const] : []));
  const rows = inner.filter(([, fields]) => isRow(fields.names));
  if (rows.length > 0) return [path + (rows.length > 1 ? '*' : rows[0][0])];
  const deeper = inner.flatMap(([name, fields]) => keyedRows(fields, '', isRow).map((rest) => [name, rest]));
  const areAlike = deeper.length > 1 && deeper.every(([, rest]) => rest === deeper[0][1]);
  return areAlike ? [`${path}*.${deeper[0][1]}`] : deeper.slice(0, 1).map(([name, rest]) => `${path}${name}.${rest}`);
}

/** With `knowledge`, which gives all that `visit` has learnt so far, pieces may be passed over. */
async function eachRow(
  file: DataFile,
  input: Input,
  visit: Visit,
  badLine: Input['reject'] = passingOver(input.options),
  knowledge?: () => unknown,
  deadEnd?: PathWalker['deadEnd'],
): Promise<void> {
  const renames = (input.files.length > 1 || (input.recorder && file.member !== undefined)) && input.assembly.renames;
  const names = renames ? new FieldNames() : undefined;
  const rows: JsonRows = new JsonRows(file.name, input.options.rows ?? '', (fields, line) => {
    names?.add(fields.names, line);
    try {
      visit(fields, line, rows.walker.isInArray);
    } catch (error) {
      setAside(Fault.at(error, `${file.name}:${line}`), input.reject);
    }
  });
  rows.walker.deadEnd = deadEnd;
  if (file.format === 'jsonl') rows.badLine = badLine;
  const { sample } = input;
  const isOfLines = file.format === 'jsonl' && !input.options.rows;
  const reader = knowledge && isOfLines ? rows.reader(() => [knowledge(), names?.knowledge()]) : undefined;
  let bytes = 0;
  try {
    for await (const chunk of utf8Chunks(file, input, reader)) {
      // A sample without a whole row would show no columns.
      if (sample && bytes >= (rows.count > 0 ? sample.bytes : MAX_ROW_BYTES)) {
        sample.isPartial = true;
        return;
      }
      bytes += chunk.length;
      rows.push(chunk);
    }
  } catch (error) {
    throw error instanceof BrokenText ? Fault.at(error, `${file.name}:${rows.lastLine}`) : error;
  }
  if (file.extent && rows.flush() && !(await file.extent.isFinished())) return;
  // JSON Lines may have no line, but an empty JSON file has been cut short.
  rows.end();
  if (renames) names?.noteIn(renames, file);
  if (rows.isBlank && file.format === 'json')
    throw failureAt(file.name, 1, 'bad-json', 'the file is empty', 'write [] for no rows');
}

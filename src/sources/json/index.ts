import type { DataFile } from '../files.ts';
import type { Format, Input, SourceColumn } from '../format.ts';
import { failureAt } from '../messages.ts';
import { rowConverter } from '../nested/convert.ts';
import { Fault, Fields } from '../nested/datum.ts';
import { Matcher } from '../nested/matcher.ts';
import { BrokenText, utf8Chunks } from '../text-stream.ts';
import { parseRow } from './parse.ts';
import { type Inference, Shape } from './shape.ts';
import { MAX_ROW_BYTES, Splitter } from './splitter.ts';

/** An array of objects, and JSON Lines. */
export const json: Format = {
  async describe(input, declared, inferRest) {
    const columns = [...declared, ...(inferRest ? await inferColumns(input, declared) : [])];
    if (columns.length > 0) return columns;
    const message = 'the file has no fields, so no column can be inferred';
    throw failureAt(input.files[0].name, 1, 'empty-file', message, 'declare the columns');
  },

  async read(input, columns, row) {
    const convert = rowConverter(columns, input.options);
    for (const file of input.files) await eachRow(file, input, (fields) => row(convert(fields)));
  },
};

async function inferColumns(input: Input, declared: readonly SourceColumn[]): Promise<SourceColumn[]> {
  const inference: Inference = { options: input.options, file: '', line: 0, fieldCount: 0 };
  const shape = new Shape(inference);
  const matcher = new Matcher(declared);
  for (const file of input.files) {
    inference.file = file.name;
    await eachRow(file, input, (fields, line) => {
      inference.line = line;
      shape.add(declared.length === 0 ? fields : without(fields, new Set(matcher.positionsIn(fields.names))));
    });
  }
  return shape.columns().map((column) => ({ ...column, inferred: true }));
}

function without({ names, values }: Fields, positions: ReadonlySet<number>): Fields {
  const isKept = (_: unknown, position: number) => !positions.has(position);
  return new Fields(names.filter(isKept), values.filter(isKept));
}

async function eachRow(file: DataFile, input: Input, visit: (fields: Fields, line: number) => void): Promise<void> {
  const splitter = new Splitter(file.name, file.format === 'json', (bytes, line) => {
    const fields = parseRow(bytes, file.name, line);
    try {
      visit(fields, line);
    } catch (error) {
      throw Fault.at(error, `${file.name}:${line}`);
    }
  });
  const { sample } = input;
  let bytes = 0;
  try {
    for await (const chunk of utf8Chunks(file, input)) {
      // A sample without a whole row would show no columns.
      if (sample && bytes >= (splitter.rows > 0 ? sample.bytes : MAX_ROW_BYTES)) {
        sample.isPartial = true;
        return;
      }
      bytes += chunk.length;
      splitter.push(chunk);
    }
  } catch (error) {
    throw error instanceof BrokenText ? Fault.at(error, `${file.name}:${splitter.line}`) : error;
  }
  splitter.end();
}

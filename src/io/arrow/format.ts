// What reading and writing Apache Arrow have in common.

import { Failure } from '../../core/values/failure.ts';

/** The format's own numbers for its types, which every library uses. */
export const ArrowType = {
  Dictionary: -1,
  Null: 1,
  Int: 2,
  Float: 3,
  Binary: 4,
  Utf8: 5,
  Bool: 6,
  Decimal: 7,
  Date: 8,
  Time: 9,
  Timestamp: 10,
  Interval: 11,
  List: 12,
  Struct: 13,
  Union: 14,
  FixedSizeBinary: 15,
  FixedSizeList: 16,
  Map: 17,
  Duration: 18,
  LargeBinary: 19,
  LargeUtf8: 20,
  LargeList: 21,
  RunEndEncoded: 22,
  BinaryView: 23,
  Utf8View: 24,
  ListView: 25,
  LargeListView: 26,
} as const;

/** A field has this key in its metadata if it holds numbers as text, because no Arrow decimal is wide enough for them. */
export const NUMBER_AS_TEXT = 'iql:number';

export function damaged(cause: string): Failure {
  return new Failure(
    'invalid-arrow',
    `the Arrow data is damaged: ${cause}`,
    'pass all the bytes of an IPC stream or file, or a Table or RecordBatch',
  );
}

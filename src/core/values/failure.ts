/** Bad data or a passed limit, met by code that knows no script. Whoever runs the statement adds its place. */
export class Failure extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

/** Adds to a failure the position in a batch of the row that caused it. */
export function atIndex(index: number, error: unknown): unknown {
  return error instanceof Failure ? new Failure(error.code, `at index ${index}: ${error.message}`, error.hint) : error;
}

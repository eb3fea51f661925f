/** Seconds that a server may take to accept a connection and its credentials. */
export const MAX_CONNECT_SECONDS = 20;

/** Seconds that a server may stay silent. While a statement runs it answers every few seconds. */
export const MAX_SILENT_SECONDS = 300;

/** Batches that a table, or a part of a view, may have before they are merged. */
export const MAX_BATCHES = 8;

/** Beyond this size, only `refresh` and `reload` read a table whose files seem unchanged. Tests lower it. */
export const comparing = { mostBytes: 1e9 };

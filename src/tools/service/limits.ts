export const DEFAULT_PAGE_ROWS = 1000;
export const MAX_PAGE_ROWS = 100_000;
export const MAX_STREAMS = 10_000;
export const HEARTBEAT_SECONDS = 15;

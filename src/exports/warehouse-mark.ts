/** SQLite's `application_id` in a stored warehouse, which no export may write over. */
export const WAREHOUSE_APPLICATION_ID = 0x69716c77;

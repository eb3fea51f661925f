export { describePostgresSchema, describePostgresTable } from './describe.ts';
